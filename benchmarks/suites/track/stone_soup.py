"""Stone Soup's extended Kalman filter and global-nearest-neighbour tracker."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.dataassociator.tree import DetectionKDTreeMixIn
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.measurement.nonlinear import CartesianToElevationBearingRange
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.angle import Bearing, Elevation
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import ExtendedKalmanUpdater, KalmanUpdater

Points = list[list[float]]
Scan = dict[str, Any]

START = datetime(2024, 1, 1, tzinfo=UTC)
POSITION = [0, 2, 4]
RADAR_DEVIATIONS = np.array([np.radians(0.5**0.5), np.radians(0.6), 3.14])
RADAR = CartesianToElevationBearingRange(6, POSITION, np.diag(RADAR_DEVIATIONS**2))
POSITION_SENSOR = LinearGaussian(6, POSITION, np.diag([9.0, 9.0, 25.0]))


class TreeAssociator(DetectionKDTreeMixIn, GNNWith2DAssignment):  # type: ignore[misc]
    """Gates through a k-d tree before it assigns."""


@dataclass(frozen=True)
class Tuning:
    """A tracker's free values. With `tree_radius_m` it gates positions through a k-d tree."""

    horizontal_density: float
    vertical_density: float
    gate_deviations: float
    confirm_hits: int
    tentative_misses: int
    confirmed_misses: int
    start_speed_m_s: float
    tree_radius_m: float | None = None


def constant_velocity(horizontal: float, vertical: float) -> Any:
    """A predictor with these spectral densities."""
    axes = [ConstantVelocity(density) for density in (horizontal, horizontal, vertical)]
    return KalmanPredictor(CombinedLinearGaussianTransitionModel(axes))


def radar_detection(time_s: float, elevation: float, bearing: float, range_m: float) -> Any:
    """A measurement by the paper's radar."""
    measured = [Elevation(elevation), Bearing(bearing), range_m]
    return Detection(measured, START + timedelta(seconds=time_s), measurement_model=RADAR)


def detection(report: dict[str, Any]) -> Any:
    """One of cphy's reports as a detection."""
    if "position" in report:
        time = START + timedelta(seconds=report["time_s"])
        return Detection(report["position"], time, measurement_model=POSITION_SENSOR)
    return radar_detection(
        *(report[key] for key in ("time_s", "elevation_rad", "bearing_rad", "range_m"))
    )


def ekf(mean: list[float], deviations: list[float], detections: list[Any]) -> list[float]:
    """The paper's filter's last mean. States go in and out as positions, then velocities."""
    interleaved = [0, 3, 1, 4, 2, 5]
    covariance = np.diag(np.square(deviations)[interleaved])
    state = GaussianState(np.array(mean)[interleaved], covariance, START)
    predictor, updater = constant_velocity(0.1, 0.02), ExtendedKalmanUpdater(RADAR)
    for measured in detections:
        prediction = predictor.predict(state, measured.timestamp)
        state = updater.update(SingleHypothesis(prediction, measured))
    return [float(state.state_vector[index, 0]) for index in np.argsort(interleaved)]


def detections_of(scans: list[Scan]) -> list[tuple[datetime, set[Any]]]:
    """What a Stone Soup detector yields."""
    return [
        (START + timedelta(seconds=scan["time_s"]), {detection(one) for one in scan["reports"]})
        for scan in scans
    ]


def track(scans: list[tuple[datetime, set[Any]]], tuning: Tuning) -> list[Points]:
    """The confirmed tracks' positions after each scan."""
    sensor = next(iter(scans[0][1])).measurement_model
    predictor = constant_velocity(tuning.horizontal_density, tuning.vertical_density)
    updater = ExtendedKalmanUpdater(sensor) if sensor is RADAR else KalmanUpdater(sensor)
    hypothesiser = DistanceHypothesiser(predictor, updater, Mahalanobis(), tuning.gate_deviations)
    if tuning.tree_radius_m is None:
        associator = GNNWith2DAssignment(hypothesiser)
    else:
        associator = TreeAssociator(
            hypothesiser, predictor, updater, max_distance=tuning.tree_radius_m
        )
    speed = tuning.start_speed_m_s
    initiator = MultiMeasurementInitiator(
        GaussianState(np.zeros(6), np.diag([0, speed, 0, speed, 0, speed * 4 / 15]) ** 2),
        UpdateTimeStepsDeleter(tuning.tentative_misses),
        associator,
        updater,
        measurement_model=sensor,
        min_points=tuning.confirm_hits,
    )
    deleter = UpdateTimeStepsDeleter(tuning.confirmed_misses)
    tracker = MultiTargetTracker(initiator, deleter, scans, associator, updater)
    return [
        [one.state_vector[POSITION, 0].astype(float).tolist() for one in tracks]
        for _, tracks in tracker
    ]

use std::panic::catch_unwind;

use cphy_nn::burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Where a network runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hardware {
    /// The threads of the current rayon pool.
    #[default]
    Cpu,
    /// The first NVIDIA GPU. It needs the `cuda` feature.
    Cuda,
    /// The best GPU that Vulkan, Metal or DirectX offers. It needs the `wgpu` feature.
    Wgpu,
}

impl Hardware {
    pub(crate) fn device(self) -> Result<Device, Error> {
        let missing = |cause| Error::NoHardware { hardware: self, cause };
        let open: fn() -> Device = match self {
            Self::Cpu => Device::flex,
            #[cfg(feature = "cuda")]
            Self::Cuda => || Device::cuda(0),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => || Device::wgpu(Default::default()),
            #[allow(unreachable_patterns, reason = "it is reached only without a feature")]
            _ => return Err(missing("this build lacks the cargo feature of that name")),
        };
        // burn reports a missing driver by panicking at the first operation.
        let tried = catch_unwind(|| {
            let device = open();
            Tensor::<1>::ones([1], &device).into_data();
            device
        });
        tried.map_err(|_| missing("no such GPU or driver was found"))
    }
}

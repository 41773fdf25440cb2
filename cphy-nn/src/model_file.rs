use std::collections::HashMap;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::weights::Array;
use crate::{Error, Weights};

const FORMAT_VERSION: u32 = 1;
const LIMIT_MIB: u64 = 1024;
/// All metadata sits under one key, because safetensors writes its keys in no fixed order.
const KEY: &str = "cphy";

/// A model as it is stored: weights, and a description from which its network can be rebuilt.
///
/// The bytes are a safetensors file of `f32` tensors. Its metadata has the one key `cphy`, whose
/// value is the JSON `{"format_version", "kind", "checksum", "description"}`. The checksum is the
/// CRC-32 of the tensors' bytes in the order of their names.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelFile<Description> {
    /// The settings and preprocessing.
    pub description: Description,
    /// The parameters.
    pub weights: Weights,
}

#[derive(Serialize, Deserialize)]
struct Header<Description> {
    format_version: u32,
    kind: String,
    checksum: u32,
    description: Description,
}

/// The part of the header that every format version has.
#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

impl<Description: Serialize> ModelFile<Description> {
    /// The file's bytes, labelled as a model of `kind`. The same model gives the same bytes.
    ///
    /// # Errors
    /// [`Error::Malformed`] if the description cannot be written as JSON.
    pub fn to_bytes(&self, kind: &str) -> Result<Vec<u8>, Error> {
        let arrays = &self.weights.0;
        let little_endian =
            |array: &Array| array.values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let bytes: Vec<Vec<u8>> = arrays.values().map(little_endian).collect();
        let header = Header {
            format_version: FORMAT_VERSION,
            kind: kind.to_owned(),
            checksum: checksum(bytes.iter().map(Vec::as_slice)),
            description: &self.description,
        };
        let header = serde_json::to_string(&header).map_err(Error::malformed)?;
        let views = arrays.iter().zip(&bytes).map(|((name, array), bytes)| {
            Ok((name, TensorView::new(Dtype::F32, array.shape.clone(), bytes)?))
        });
        let metadata = HashMap::from([(KEY.to_owned(), header)]);
        let views: Result<Vec<_>, _> = views.collect();
        views
            .and_then(|views| safetensors::serialize(views, Some(metadata)))
            .map_err(Error::malformed)
    }

    /// Writes [`to_bytes`](Self::to_bytes) to `path`. A failure leaves an earlier file whole.
    ///
    /// # Errors
    /// Those of `to_bytes`, and [`Error::Io`].
    pub fn save(&self, kind: &str, path: &Path) -> Result<(), Error> {
        cphy_core::write_atomically(path, &self.to_bytes(kind)?).map_err(|source| Error::Io {
            action: "write",
            path: path.to_owned(),
            source,
        })
    }
}

impl<Description: DeserializeOwned> ModelFile<Description> {
    /// Reads a model of `kind`.
    ///
    /// # Errors
    /// [`Error::Malformed`] for an empty, cut or damaged file, [`Error::NewerFormat`],
    /// [`Error::WrongKind`], and [`Error::BadWeights`] for NaN or infinity.
    pub fn from_bytes(kind: &'static str, bytes: &[u8]) -> Result<Self, Error> {
        let unreadable = |cause| match bytes {
            [] => Error::malformed("it is empty"),
            _ => Error::malformed(format!("it is truncated or not safetensors ({cause})")),
        };
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let header = metadata.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let header = header.ok_or_else(|| Error::malformed("it has no cphy metadata"))?;
        let Version { format_version } = serde_json::from_str(header).map_err(Error::malformed)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::NewerFormat { found: format_version, newest: FORMAT_VERSION });
        }
        let header: Header<serde_json::Value> =
            serde_json::from_str(header).map_err(Error::malformed)?;
        if header.kind != kind {
            return Err(Error::WrongKind { expected: kind, found: header.kind });
        }

        let mut tensors = SafeTensors::deserialize(bytes).map_err(unreadable)?.tensors();
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
        let found_checksum = checksum(tensors.iter().map(|(_, view)| view.data()));
        let arrays = tensors.into_iter().map(|(name, view)| match read_array(&view) {
            Ok(array) => Ok((name, array)),
            Err(fault) => Err(Error::BadWeights { name, fault }),
        });
        let weights = Weights(arrays.collect::<Result<_, _>>()?);
        if found_checksum != header.checksum {
            return Err(Error::malformed("its weights are damaged (the checksum differs)"));
        }
        let description = serde_json::from_value(header.description).map_err(Error::malformed)?;
        Ok(Self { description, weights })
    }

    /// Reads a model of `kind` from `path`.
    ///
    /// # Errors
    /// Those of [`from_bytes`](Self::from_bytes), and [`Error::Io`], also for a file over 1 GiB.
    pub fn load(kind: &'static str, path: &Path) -> Result<Self, Error> {
        let failed = |source| Error::Io { action: "read", path: path.to_owned(), source };
        let bytes = cphy_core::read_within(path, LIMIT_MIB).map_err(failed)?;
        Self::from_bytes(kind, &bytes)
    }
}

fn read_array(view: &TensorView) -> Result<Array, &'static str> {
    if view.dtype() != Dtype::F32 {
        return Err("are not f32");
    }
    let (words, _) = view.data().as_chunks();
    let values: Vec<f32> = words.iter().copied().map(f32::from_le_bytes).collect();
    if !values.iter().all(|value| value.is_finite()) {
        return Err("hold NaN or infinity");
    }
    Ok(Array { shape: view.shape().to_vec(), values })
}

fn checksum<'a>(parts: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    parts.for_each(|part| hasher.update(part));
    hasher.finalize()
}

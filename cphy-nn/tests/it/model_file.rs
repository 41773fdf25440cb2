use cphy_nn::burn::tensor::Device;
use cphy_nn::{Activation, Dense, Error, Init, ModelFile, Weights};

fn dense(outputs: usize, seed: u64) -> Dense {
    Dense::new([3, outputs], Activation::Tanh, &mut Init::new(seed, &Device::flex()))
}

fn file() -> ModelFile<String> {
    ModelFile { description: "three to two".into(), weights: Weights::of(&dense(2, 1)) }
}

fn refusal(bytes: &[u8]) -> String {
    ModelFile::<String>::from_bytes("test", bytes).unwrap_err().to_string()
}

#[test]
fn a_saved_model_comes_back_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    file().save("test", &path).unwrap();
    let loaded = ModelFile::<String>::load("test", &path).unwrap();
    assert_eq!(loaded, file());
    assert_eq!(Weights::of(&loaded.weights.apply(dense(2, 9)).unwrap()), file().weights);
    assert!(matches!(loaded.weights.apply(dense(4, 9)), Err(Error::BadWeights { .. })));
}

#[test]
fn each_fault_is_named() {
    let bytes = file().to_bytes("test").unwrap();
    assert!(refusal(&[]).contains("empty"));
    assert!(refusal(b"time,x,y,z\n0,1,2,3\n").contains("not safetensors"));
    for len in 1..bytes.len() {
        assert!(refusal(&bytes[..len]).contains("truncated"), "{len}");
    }
    let ending_in = |value: f32| [&bytes[..bytes.len() - 4], &value.to_le_bytes()].concat();
    assert!(refusal(&ending_in(f32::NAN)).contains("NaN"));
    assert!(refusal(&ending_in(0.125)).contains("checksum"));
    assert!(refusal(&file().to_bytes("other").unwrap()).contains("\"other\""));

    let version = br#"format_version\":"#;
    let at = bytes.windows(version.len()).position(|window| window == version).unwrap();
    let mut newer = bytes.clone();
    newer[at + version.len()] = b'9';
    assert!(refusal(&newer).contains("format version 9"));
}

#[test]
fn no_changed_byte_gives_other_weights() {
    let bytes = file().to_bytes("test").unwrap();
    for at in 0..bytes.len() {
        for flip in [0x01, 0x80, 0xff] {
            let mut damaged = bytes.clone();
            damaged[at] ^= flip;
            let model = ModelFile::<String>::from_bytes("test", &damaged)
                .and_then(|loaded| loaded.weights.apply(dense(2, 9)));
            assert!(model.map_or(true, |model| Weights::of(&model) == file().weights), "{at}");
        }
    }
}

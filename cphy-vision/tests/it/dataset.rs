use std::fs;
use std::path::Path;

use cphy_vision::{Dataset, Error, Role};

fn open(folder: &Path, description: &str, labels: &str) -> Result<Dataset, Error> {
    for (name, text) in [
        ("data.yaml", description),
        ("list.txt", "./images/train/a.jpg\n"),
        ("images/train/a.jpg", ""),
        ("images/train/empty-sky.PNG", ""),
        ("images/train/notes.md", ""),
        ("labels/train/a.txt", labels),
    ] {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
    Dataset::open(folder)
}

#[test]
fn folders_lists_and_roles_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let description = "path: .\ntrain: [images/train]\nval: list.txt\ntest:\n\
        names: {0: quad, 1: Bird, 2: gun}\npayloads: {gun: 4}";
    let dataset = open(folder.path(), description, "2 0.5 0.25 0.5 0.75\r\n\n").unwrap();
    let roles: Vec<Role> = dataset.classes.iter().map(|class| class.role).collect();
    assert_eq!(roles, [Role::Drone, Role::OtherObject, Role::Payload { level: 4 }]);
    assert_eq!((dataset.train.len(), dataset.val.len()), (2, 1));
    assert_eq!(dataset.val[0].labels[0].bounds, [0.25, 0.0, 0.75, 0.625].into());
    assert!(dataset.train[1].labels.is_empty());
}

#[test]
fn a_malformed_label_is_refused_by_file_and_line() {
    let folder = tempfile::tempdir().unwrap();
    for (line, cause) in [
        ("0 0.5 0.5 0.1", "found 4 values"),
        ("drone 0.5 0.5 0.1 0.1", "not a number"),
        ("1 0.5 0.5 0.1 0.1", "class 1"),
        ("0.5 0.5 0.5 0.1 0.1", "class 0.5"),
        ("0 320 256 30 30", "320 is not a share"),
        ("0 NaN 0.5 0.1 0.1", "NaN"),
        ("0 0.5 0.5 0 0.1", "empty"),
    ] {
        let labels = format!("0 0.5 0.5 0.1 0.1\n{line}");
        let error = open(folder.path(), "train: images\nnames: [drone]", &labels).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("a.txt\", line 2") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_wrong_description_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (description, cause) in [
        ("train: images", "names"),
        ("train: images\nnames: [a]\nnc: 2", "nc is 2"),
        ("train: images\nnames: [a, a]", "named twice"),
        ("train: images\nnames: [a]\npayloads: {gun: 1}", "gun"),
        ("train: labels\nnames: [a]", "no labelled image"),
        ("train: missing\nnames: [a]", "missing"),
    ] {
        let error = open(folder.path(), description, "0 0.5 0.5 0.1 0.1").unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn files_as_windows_saves_them_give_the_same_data_set() {
    let folder = tempfile::tempdir().unwrap();
    let (description, labels) = ("train: images/train\r\nnames: [drone]", "0 0.5 0.5 0.2 0.1\r\n");
    let plain = open(folder.path(), description, labels).unwrap();
    let marked =
        open(folder.path(), &format!("\u{feff}{description}"), &format!("\u{feff}{labels}"));
    assert_eq!(marked.unwrap(), plain);
    let wide =
        format!("\u{feff}{labels}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    fs::write(folder.path().join("labels/train/a.txt"), wide).unwrap();
    assert_eq!(Dataset::open(folder.path()).unwrap(), plain);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("data.yaml")).unwrap().set_len((256 << 20) + 1).unwrap();
    let Err(Error::Io { source, .. }) = Dataset::open(folder.path()) else { panic!("not refused") };
    assert!(source.to_string().contains("256 MiB"));
}

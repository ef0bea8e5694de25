//! Packs a directory, and writes the archive's checksum.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Writes `NAME.tar.gz`, which has `contents` under `NAME/`, and `NAME.tar.gz.sha256` in the form
/// that `sha256sum --check` reads.
pub(super) fn with_checksum(contents: &Path, name: &str, directory: &Path) -> Result<PathBuf> {
    let file_name = format!("{name}.tar.gz");
    let path = directory.join(&file_name);
    let mut archive = tar::Builder::new(GzEncoder::new(File::create(&path)?, Compression::best()));
    // Without owners and dates, the same files give the same archive.
    archive.mode(tar::HeaderMode::Deterministic);
    for entry in WalkDir::new(contents).sort_by_file_name() {
        let entry = entry?;
        // An entry for a directory would change the mode of the user's own `bin` or `share`.
        if entry.file_type().is_file() {
            let inside = Path::new(name).join(entry.path().strip_prefix(contents)?);
            archive.append_path_with_name(entry.path(), inside)?;
        }
    }
    archive.into_inner()?.finish()?;

    let checksum = hex::encode(Sha256::digest(fs::read(&path)?));
    fs::write(directory.join(format!("{file_name}.sha256")), format!("{checksum}  {file_name}\n"))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::shell::{metadata, output};

    #[test]
    fn binstalls_metadata_names_the_archive_and_the_program_in_it() {
        let (contents, directory) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(contents.path().join("bin")).unwrap();
        fs::write(contents.path().join("bin/ztrial"), "").unwrap();
        let archive = with_checksum(contents.path(), "ztrial-TARGET", directory.path()).unwrap();

        let workspace = metadata().unwrap();
        let cli = workspace.packages.iter().find(|package| package.name == "ztrial-cli").unwrap();
        let expanded = |key: &str| {
            let template = cli.metadata["binstall"][key].as_str().unwrap();
            template.replace("{ target }", "TARGET").replace("{ bin }", "ztrial")
        };
        assert_eq!(Path::new(&expanded("pkg-url")).file_name(), archive.file_name());
        let listing = output(Command::new("tar").arg("-tzf").arg(&archive)).unwrap();
        assert_eq!(listing.trim(), expanded("bin-dir"));
    }
}

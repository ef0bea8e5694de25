//! Reads what a compiler made, and leaves out the parts that cannot change what it does.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::{FileHeader64, SHF_ALLOC};
use object::read::ReadCache;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use crate::model::{Digest, Digester};

/// The kernel reads no more of a script's first line.
const LONGEST_FIRST_LINE: u64 = 256;
/// Bitcode by itself, and in the wrapper that it has on macOS.
const BITCODE_OPENINGS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// Debug information and the build ID change with almost any edit, and are not loaded or not used.
/// `None` if the file is no program with sections.
pub(super) fn digest_of_loaded_bytes(file: &File) -> Option<Digest> {
    let data = &ReadCache::new(file);
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok().filter(|table| !table.is_empty())?;
    let mut digester = Digester::default();
    digester.add_number(header.e_entry(endian));
    for segment in header.program_headers(endian, data).ok()? {
        digester.add(object::bytes_of(segment));
    }
    for section in sections.iter().filter(|section| section.sh_flags(endian).contains(SHF_ALLOC)) {
        if sections.section_name(endian, section).ok()? != b".note.gnu.build-id" {
            digester.add_number(section.sh_addr(endian)).add_number(section.sh_size(endian));
            digester.add(section.data(endian, data).ok()?);
        }
    }
    Some(digester.finish())
}

/// In an incremental build, rustc gives the members of a library new names each time.
/// `None` if the file is no archive.
pub(super) fn digest_of_members(file: &File) -> Option<Digest> {
    let data = &ReadCache::new(file);
    let archive = ArchiveFile::parse(data).ok().filter(|archive| !archive.is_thin())?;
    let mut digester = Digester::default();
    for member in archive.members() {
        digester.add(member.ok()?.data(data).ok()?);
    }
    Some(digester.finish())
}

/// The machine code in a Rust library. Under link-time optimisation it has only LLVM's bitcode.
pub(crate) fn object_files_in(rlib: &[u8]) -> io::Result<Vec<&[u8]>> {
    let mut objects = Vec::new();
    for member in ArchiveFile::parse(rlib).map_err(io::Error::other)?.members() {
        let member = member.map_err(io::Error::other)?;
        let data = member.data(rlib).map_err(io::Error::other)?;
        let is_bitcode = BITCODE_OPENINGS.iter().any(|opening| data.starts_with(opening));
        if member.name().ends_with(b".rcgu.o") && !is_bitcode {
            objects.push(data);
        }
    }
    Ok(objects)
}

/// The rustc that made an ELF program, as `rustc --version` would name it.
pub(crate) fn compiler_of(program: &Path) -> Option<String> {
    let file = File::open(program).ok()?;
    let data = &ReadCache::new(&file);
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok()?;
    let (_, section) = sections.section_by_name(endian, b".comment")?;
    let comments = String::from_utf8_lossy(section.data(endian, data).ok()?);
    let version = comments.split('\0').find_map(|line| line.strip_prefix("rustc version "))?;
    Some(format!("rustc {version}"))
}

/// The program that the kernel itself opens to run this one: a script's interpreter, or a loader.
pub(crate) fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let file = File::open(program).ok()?;
    let mut opening = Vec::new();
    (&file).take(LONGEST_FIRST_LINE).read_to_end(&mut opening).ok()?;
    if let Some(line) = opening.strip_prefix(b"#!") {
        let word = line.trim_ascii_start().split(|byte| b" \t\n\0".contains(byte)).next()?;
        return Some(OsStr::from_bytes(word).into());
    }
    let data = &ReadCache::new(&file);
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let mut segments = header.program_headers(endian, data).ok()?.iter();
    let loader = segments.find_map(|segment| segment.interpreter(endian, data).ok()?)?;
    Some(OsStr::from_bytes(loader).into())
}

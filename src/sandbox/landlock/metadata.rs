//! Answers the calls that change a file's mode, owner, times or extended attributes.
//!
//! The responder finds the file, holds it by a handle, checks where it is, and changes it through that handle. So a
//! link, or a rename in the meantime, cannot send the change to another file.

use std::fs::Permissions;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use libc::c_long;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, XattrFlags};
use rustix::io::Errno;

use super::call::{CallAnswer, ForwardedCall, handle_path};
use super::folders::WritableFolders;
use crate::sandbox::job::{Refusal, RefusalLog};

const SYS_FCHMODAT2: c_long = 452;
const LARGEST_ATTRIBUTE: usize = 65_536;

/// How a call's first arguments name the file.
#[derive(Clone, Copy)]
enum FileArgument {
    Path,
    /// A path whose last link is not followed.
    LinkPath,
    Descriptor,
    /// A folder's descriptor, then a path.
    At,
    /// The same, with `AT_` flags in the argument of this index.
    AtWithFlags(usize),
}

/// What the arguments after the file set.
#[derive(Clone, Copy)]
enum Property {
    Mode,
    Owner,
    Times(TimeUnit),
    Attribute,
    NoAttribute,
}

/// The finest unit in a call's pair of times.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum TimeUnit {
    Seconds,
    Microseconds,
    Nanoseconds,
}

const CALLS: &[(c_long, FileArgument, Property)] = {
    use FileArgument::{At, AtWithFlags, Descriptor, LinkPath, Path};
    use Property::{Attribute, Mode, NoAttribute, Owner, Times};
    &[
        (libc::SYS_fchmod, Descriptor, Mode),
        (libc::SYS_fchmodat, At, Mode),
        (SYS_FCHMODAT2, AtWithFlags(3), Mode),
        (libc::SYS_fchown, Descriptor, Owner),
        (libc::SYS_fchownat, AtWithFlags(4), Owner),
        (
            libc::SYS_utimensat,
            AtWithFlags(3),
            Times(TimeUnit::Nanoseconds),
        ),
        (libc::SYS_setxattr, Path, Attribute),
        (libc::SYS_lsetxattr, LinkPath, Attribute),
        (libc::SYS_fsetxattr, Descriptor, Attribute),
        (libc::SYS_removexattr, Path, NoAttribute),
        (libc::SYS_lremovexattr, LinkPath, NoAttribute),
        (libc::SYS_fremovexattr, Descriptor, NoAttribute),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_chmod, Path, Mode),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_chown, Path, Owner),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_lchown, LinkPath, Owner),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_utime, Path, Times(TimeUnit::Seconds)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_utimes, Path, Times(TimeUnit::Microseconds)),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_futimesat, At, Times(TimeUnit::Microseconds)),
    ]
};

pub fn call_numbers() -> impl Iterator<Item = c_long> {
    CALLS.iter().map(|(number, _, _)| *number)
}

/// Makes the change if the file is the job's own. Any call that is not about metadata is refused.
pub fn change(
    call: &ForwardedCall,
    folders: &WritableFolders,
    refusals: &RefusalLog,
) -> io::Result<CallAnswer> {
    let &(_, file_argument, property) = CALLS
        .iter()
        .find(|(number, _, _)| *number == call.number())
        .ok_or(Errno::PERM)?;
    let file = locate(call, file_argument, property)?;
    // A file with no name, such as one in memory, belongs to whoever has it open.
    if !folders.contain(&file)? && rustix::fs::fstat(&file)?.st_nlink > 0 {
        refusals.add(Refusal::OutsideFile);
        return Err(Errno::PERM.into());
    }
    let first_value = match file_argument {
        FileArgument::At | FileArgument::AtWithFlags(_) => 2,
        FileArgument::Path | FileArgument::LinkPath | FileArgument::Descriptor => 1,
    };
    set(call, &handle_path(&file), property, first_value)?;
    Ok(CallAnswer::Done)
}

fn locate(call: &ForwardedCall, argument: FileArgument, property: Property) -> io::Result<OwnedFd> {
    let by_path = |follow_link| call.locate(libc::AT_FDCWD, call.string(0)?.as_ref(), follow_link);
    let flags = match argument {
        FileArgument::Path => return by_path(true),
        FileArgument::LinkPath => return by_path(false),
        FileArgument::Descriptor => return call.locate_descriptor(call.int(0)),
        FileArgument::At => 0,
        FileArgument::AtWithFlags(index) => call.int(index),
    };
    if flags & !(libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW) != 0 {
        return Err(Errno::INVAL.into());
    }
    // `futimens` passes a null path.
    if matches!(property, Property::Times(_)) && call.argument(1) == 0 {
        return call.locate_descriptor(call.int(0));
    }
    let path = call.string(1)?;
    if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
        return call.locate_descriptor(call.int(0));
    }
    let follow_link = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
    call.locate(call.int(0), path.as_ref(), follow_link)
}

/// Sets `property` of `file` from the call's arguments, starting at the index `first`.
fn set(call: &ForwardedCall, file: &Path, property: Property, first: usize) -> io::Result<()> {
    let number = |offset: usize| call.int(first + offset).cast_unsigned();
    match property {
        Property::Mode => std::fs::set_permissions(file, Permissions::from_mode(number(0))),
        Property::Owner => std::os::unix::fs::chown(file, Some(number(0)), Some(number(1))),
        Property::Times(unit) => {
            let times = read_times(call, first, unit)?;
            Ok(rustix::fs::utimensat(CWD, file, &times, AtFlags::empty())?)
        }
        Property::Attribute => {
            let length = call.argument(first + 2) as usize;
            if length > LARGEST_ATTRIBUTE {
                return Err(Errno::TOOBIG.into());
            }
            let name = call.string(first)?;
            let value = call.bytes(first + 1, length)?;
            let flags = XattrFlags::from_bits_retain(number(3));
            Ok(rustix::fs::setxattr(file, name, &value, flags)?)
        }
        Property::NoAttribute => Ok(rustix::fs::removexattr(file, call.string(first)?)?),
    }
}

fn read_times(call: &ForwardedCall, index: usize, unit: TimeUnit) -> io::Result<Timestamps> {
    if call.argument(index) == 0 {
        let now = [0, rustix::fs::UTIME_NOW, 0, rustix::fs::UTIME_NOW];
        return Ok(timestamps(&now, TimeUnit::Nanoseconds));
    }
    let count = match unit {
        TimeUnit::Seconds => 2,
        TimeUnit::Microseconds | TimeUnit::Nanoseconds => 4,
    };
    let bytes = call.bytes(index, count * size_of::<i64>())?;
    let (words, _) = bytes.as_chunks();
    let numbers: Vec<i64> = words.iter().copied().map(i64::from_ne_bytes).collect();
    Ok(timestamps(&numbers, unit))
}

/// `numbers` holds the access time and then the modification time: each as seconds and, if it has one, a fraction.
fn timestamps(numbers: &[i64], unit: TimeUnit) -> Timestamps {
    let time = |parts: &[i64]| Timespec {
        tv_sec: parts[0],
        tv_nsec: match unit {
            TimeUnit::Seconds => 0,
            TimeUnit::Microseconds => parts[1].saturating_mul(1_000),
            TimeUnit::Nanoseconds => parts[1],
        },
    };
    let (access, modification) = numbers.split_at(numbers.len() / 2);
    Timestamps {
        last_access: time(access),
        last_modification: time(modification),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unit_becomes_nanoseconds() {
        let cases: [(&[i64], _, _); 3] = [
            (&[1, 2], TimeUnit::Seconds, [1, 0, 2, 0]),
            (&[1, 2, 3, 4], TimeUnit::Microseconds, [1, 2_000, 3, 4_000]),
            (&[1, 2, 3, 4], TimeUnit::Nanoseconds, [1, 2, 3, 4]),
        ];
        for (numbers, unit, expected) in cases {
            let times = timestamps(numbers, unit);
            let found = [times.last_access, times.last_modification]
                .map(|time| [time.tv_sec, time.tv_nsec]);
            assert_eq!(found.concat(), expected, "{unit:?}");
        }
    }
}

//! Feeds a page's frames to ffmpeg while the case runs.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::error::{ErrorKind, Result};

/// The latest JPEG image of a page, or no bytes before the first.
type Frames = watch::Receiver<Vec<u8>>;

const FRAME_TIME: Duration = Duration::from_millis(40);

pub(crate) struct Video {
    ffmpeg: Child,
    feeder: AbortOnDropHandle<std::io::Result<()>>,
    last_frame: Option<oneshot::Sender<Option<Vec<u8>>>>,
}

impl Video {
    pub(crate) fn start(frames: Frames, (width, height): (u32, u32), file: &Path) -> Result<Self> {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(
            "-v error -f image2pipe -c:v mjpeg -framerate 25 -probesize 32 -i pipe:0 -an"
                .split(' '),
        );
        ffmpeg.args(
            "-c:v libvpx -deadline realtime -cpu-used 8 -b:v 1M -pix_fmt yuv420p -f webm"
                .split(' '),
        );
        ffmpeg.arg("-s").arg(format!("{width}x{height}")).arg(file);
        ffmpeg
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut ffmpeg = ffmpeg.spawn().map_err(|error| {
            ErrorKind::Unavailable.because(format!(
                "ffmpeg, for the video ({error}); on Debian: apt-get install ffmpeg"
            ))
        })?;
        let input =
            ffmpeg.stdin.take().ok_or_else(|| ErrorKind::Capture.because("ffmpeg has no input"))?;
        let (last_frame, ended) = oneshot::channel();
        let feeder = AbortOnDropHandle::new(tokio::spawn(feed(frames, ended, input)));
        Ok(Self { ffmpeg, feeder, last_frame: Some(last_frame) })
    }

    /// A browser sends a frame only some time after a change, so the last is asked for.
    pub(crate) fn end_with(&mut self, frame: Option<Vec<u8>>) {
        self.last_frame.take().map(|sender| sender.send(frame));
    }

    pub(crate) async fn finish(mut self) -> Result {
        self.end_with(None);
        let (fed, output) = tokio::join!(self.feeder, self.ffmpeg.wait_with_output());
        match output {
            Ok(output) if output.status.success() && matches!(fed, Ok(Ok(()))) => Ok(()),
            Ok(output) => Err(format!(
                "{}: {}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim()
            )),
            Err(error) => Err(error.to_string()),
        }
        .map_err(|why| {
            ErrorKind::Capture.because(format!("ffmpeg could not encode the video ({why})"))
        })
    }
}

/// Repeats the latest frame at a steady rate, so that the video runs in real time.
async fn feed(
    frames: Frames,
    mut ended: oneshot::Receiver<Option<Vec<u8>>>,
    mut input: ChildStdin,
) -> std::io::Result<()> {
    let mut ticks = tokio::time::interval(FRAME_TIME);
    let started = tokio::time::Instant::now();
    let (mut due, mut written) = (0, 0);
    loop {
        let (frame, is_last) = tokio::select! {
            biased;
            last = &mut ended => (last.ok().flatten().unwrap_or_else(|| frames.borrow().clone()), true),
            _ = ticks.tick() => (frames.borrow().clone(), false),
        };
        due =
            (started.elapsed().as_millis() / FRAME_TIME.as_millis()).max(due + u128::from(is_last));
        while written < due && !frame.is_empty() {
            input.write_all(&frame).await?;
            written += 1;
        }
        if is_last {
            return Ok(());
        }
    }
}

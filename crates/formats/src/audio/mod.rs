//! WAV, RF64, FLAC, MP3, Ogg Vorbis and Opus files.

mod opus;
mod rf64;

use std::fs::File;
use std::path::Path;

use kinerig_anim::limits::exceeded;
use kinerig_anim::{Diagnostic, Limits, Result};
use kinerig_voice::RATE;
use kinerig_voice::features::{AudioFrame, FeatureExtractor, SAMPLE_RATE};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, TrackType};
use symphonia::core::io::{MediaSourceStream, MediaSourceStreamOptions};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::packet::Packet;

use opus::OpusDecoder;

/// The features of each audio frame of a file, from time 0 to its end. Samples are streamed, not held in memory.
pub fn decode_features(path: &Path, limits: &Limits) -> Result<Vec<AudioFrame>> {
    Ok(decode(path, limits).map_err(|error| error.in_file(path.display()))?)
}

enum Decoder {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<OpusDecoder>),
}

impl Decoder {
    fn new(codec: &AudioCodecParameters) -> Result<Self, Error> {
        if codec.codec == CODEC_ID_OPUS {
            let decoder = codec.extra_data.as_deref().and_then(OpusDecoder::new);
            return Ok(Self::Opus(decoder.ok_or(Error::DecodeError("its Opus header is damaged"))?.into()));
        }
        symphonia::default::get_codecs().make_audio_decoder(codec, &AudioDecoderOptions::default()).map(Self::Symphonia)
    }

    /// Replaces `samples` with a packet's, interleaved, and returns the number of channels.
    fn decode(&mut self, packet: &Packet, rate: u32, samples: &mut Vec<f32>) -> Result<usize, Error> {
        let decoded = match self {
            Self::Opus(decoder) => return decoder.decode(packet, samples).map(|()| decoder.channels),
            Self::Symphonia(decoder) => decoder.decode(packet)?,
        };
        if decoded.spec().rate() != rate {
            return Err(Error::Unsupported("its sample rate changes"));
        }
        samples.resize(decoded.samples_interleaved(), 0.0);
        decoded.copy_to_slice_interleaved(samples);
        Ok(decoded.spec().channels().count())
    }
}

fn decode(path: &Path, limits: &Limits) -> Result<Vec<AudioFrame>, Diagnostic> {
    let unreadable = |error: std::io::Error| Diagnostic::error(format!("cannot read the file: {error}"));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() == 0 {
        return Err(Diagnostic::error(if metadata.is_file() { "the file is empty" } else { "it is no file" }));
    }
    let refuse = |error: Error| match error {
        Error::IoError(_) => Diagnostic::error("the audio is cut off before its first sample"),
        error => Diagnostic::error(format!("cannot read the audio: {error}"))
            .with_help("give WAV, FLAC, MP3, Ogg Vorbis or Opus"),
    };
    let source = rf64::as_riff(File::open(path).map_err(unreadable)?).map_err(|error| refuse(error.into()))?;
    let stream = MediaSourceStream::new(source, MediaSourceStreamOptions::default());
    let probe = symphonia::default::get_probe();
    let mut format =
        probe.probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default()).map_err(refuse)?;
    let track = format.default_track(TrackType::Audio);
    let track =
        track.and_then(|track| Some((track.id, track.num_frames, track.codec_params.as_ref()?.audio()?.clone())));
    let (id, claimed, codec) = track.ok_or_else(|| Diagnostic::error("the file has no audio track"))?;
    let mut decoder = Decoder::new(&codec).map_err(refuse)?;
    let rate = codec.sample_rate.unwrap_or(0);
    let mut extractor = FeatureExtractor::new(rate)?;
    let mut frames = Vec::new();
    let mut samples = Vec::<f32>::new();
    let mut count = 0;
    let seconds = |count: u64| count as f64 / f64::from(rate);
    loop {
        let damaged = |error| Diagnostic::error(format!("the audio is damaged at {:.2} s: {error}", seconds(count)));
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == std::io::ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(damaged(error)),
        };
        let channels = decoder.decode(&packet, rate, &mut samples).map_err(damaged)?;
        if samples.iter().any(|sample| !sample.is_finite()) {
            return Err(damaged(Error::DecodeError("a sample is no number")));
        }
        for sample in samples.chunks(channels.max(1)) {
            extractor.push(sample, |frame| frames.push(*frame));
            count += 1;
        }
        if seconds(count) * f64::from(4 * SAMPLE_RATE) > limits.file_bytes as f64 {
            return Err(exceeded("the decoded audio", "file_bytes", limits.file_bytes));
        }
    }
    // A WAV that was written to a pipe claims all that it could hold, and an MP3's length may be a guess.
    let length_tolerance = if codec.codec == CODEC_ID_MP3 { 0.15 } else { 0.0 };
    let is_short =
        |&claimed: &u64| claimed < 1 << 27 && seconds(count) + 0.05 < seconds(claimed) * (1.0 - length_tolerance);
    if let Some(claimed) = claimed.filter(is_short) {
        let found = seconds(count);
        let claimed = seconds(claimed);
        return Err(Diagnostic::error(format!("the audio is cut off: it has {found:.2} s of {claimed:.2} s")));
    }
    if count == 0 {
        return Err(Diagnostic::error("the audio has no samples"));
    }
    let wanted = (count * RATE as u64 / u64::from(rate)) as usize + 1;
    while frames.len() < wanted {
        extractor.push(&[0.0], |frame| frames.push(*frame));
    }
    Ok(frames)
}

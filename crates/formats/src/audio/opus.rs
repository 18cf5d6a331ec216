//! Opus packets, which symphonia finds in an Ogg file but does not decode.

use opus_decoder::OpusMultistreamDecoder;
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

/// Opus always decodes at this rate.
const RATE: u32 = 48_000;
/// The most samples of one channel in a packet: 120 ms.
const MAX_PACKET: usize = 5760;

pub(super) struct OpusDecoder {
    decoder: OpusMultistreamDecoder,
    pub channels: usize,
    gain: f32,
    /// Samples of each channel that are still to be dropped, since the encoder put them before the sound.
    pre_skip: usize,
}

impl OpusDecoder {
    /// `head` is the stream's `OpusHead` packet, as RFC 7845 lays it out.
    pub fn new(head: &[u8]) -> Option<Self> {
        let &[channels, s0, s1, _, _, _, _, g0, g1, family, ref table @ ..] = head.get(9..)? else { return None };
        let channels = usize::from(channels);
        let (streams, coupled, mapping) = match (family, table) {
            (0, _) => (1, channels.checked_sub(1)?, [0, 1].get(..channels)?),
            (_, [streams, coupled, mapping @ ..]) => ((*streams).into(), (*coupled).into(), mapping.get(..channels)?),
            _ => return None,
        };
        let decibels = f32::from(i16::from_le_bytes([g0, g1])) / 256.0;
        Some(Self {
            decoder: OpusMultistreamDecoder::new(RATE, channels, streams, coupled, mapping).ok()?,
            channels,
            gain: libm::powf(10.0, decibels / 20.0),
            pre_skip: u16::from_le_bytes([s0, s1]).into(),
        })
    }

    /// Replaces `samples` with a packet's, interleaved.
    pub fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Result<(), Error> {
        samples.resize(MAX_PACKET * self.channels, 0.0);
        let count = self.decoder.decode_float(&packet.data, samples, false);
        let count = count.map_err(|_| Error::DecodeError("a packet is no Opus"))?;
        let end = count.saturating_sub(packet.trim_end.get() as usize);
        let start = self.pre_skip.min(end);
        self.pre_skip -= start;
        samples.truncate(end * self.channels);
        samples.drain(..start * self.channels);
        samples.iter_mut().for_each(|sample| *sample *= self.gain);
        Ok(())
    }
}

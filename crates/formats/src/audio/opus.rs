//! Opus packets, which symphonia finds in an Ogg file but does not decode.

use ropus::OpusMSDecoder;
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

/// Opus always decodes at this rate.
const RATE: i32 = 48_000;
/// The most samples of one channel in a packet: 120 ms.
const MAX_PACKET: usize = 5760;

pub(super) struct OpusDecoder {
    decoder: OpusMSDecoder,
    pcm: Vec<i16>,
    pub channels: usize,
    gain: f32,
    /// Samples of each channel that are still to be dropped, since the encoder put them before the sound.
    pre_skip: usize,
}

impl OpusDecoder {
    /// `head` is the stream's `OpusHead` packet, as RFC 7845 lays it out.
    pub fn new(head: &[u8]) -> Option<Self> {
        let &[channels, s0, s1, _, _, _, _, g0, g1, family, ref table @ ..] = head.get(9..)? else { return None };
        let (streams, coupled, mapping) = match (family, table) {
            (0, _) => (1, channels.checked_sub(1)?, [0, 1].get(..channels.into())?),
            (_, [streams, coupled, mapping @ ..]) => (*streams, *coupled, mapping.get(..channels.into())?),
            _ => return None,
        };
        let decibels = f32::from(i16::from_le_bytes([g0, g1])) / 256.0;
        Some(Self {
            decoder: OpusMSDecoder::new(RATE, channels.into(), streams.into(), coupled.into(), mapping).ok()?,
            pcm: vec![0; MAX_PACKET * usize::from(channels)],
            channels: channels.into(),
            gain: libm::powf(10.0, decibels / 20.0) / 32_768.0,
            pre_skip: u16::from_le_bytes([s0, s1]).into(),
        })
    }

    /// Replaces `samples` with a packet's, interleaved.
    pub fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Result<(), Error> {
        let bytes = packet.data.len() as i32;
        let count = self.decoder.decode(Some(&packet.data), bytes, &mut self.pcm, MAX_PACKET as i32, false);
        let count = count.map_err(|_| Error::DecodeError("a packet is no Opus"))? as usize;
        let end = count.saturating_sub(packet.trim_end.get() as usize);
        let start = self.pre_skip.min(end);
        self.pre_skip -= start;
        samples.clear();
        samples.extend(self.pcm[start * self.channels..end * self.channels].iter().map(|&x| f32::from(x) * self.gain));
        Ok(())
    }
}

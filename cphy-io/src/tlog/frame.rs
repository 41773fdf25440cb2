//! MAVLink 1 and 2 frames, each after the ground station's time.

const TIME_BYTES: usize = 8;

pub(super) const HEARTBEAT: u32 = 0;
pub(super) const SYS_STATUS: u32 = 1;
pub(super) const GPS_RAW_INT: u32 = 24;
pub(super) const ATTITUDE: u32 = 30;
pub(super) const LOCAL_POSITION_NED: u32 = 32;
pub(super) const GLOBAL_POSITION_INT: u32 = 33;
pub(super) const VFR_HUD: u32 = 74;
pub(super) const BATTERY_STATUS: u32 = 147;
pub(super) const EXTENDED_SYS_STATE: u32 = 245;

pub(super) struct Frame<'a> {
    pub time_s: f64,
    /// The system and the component that sent it.
    pub sender: (u8, u8),
    pub id: u32,
    pub payload: &'a [u8],
    /// Bytes in the file, time included.
    pub length: usize,
    /// From after the marker to the end of the payload.
    checked: &'a [u8],
    checksum: u16,
}

/// Whether `bytes` start with a time before 2112 and a frame's marker, as far as they go.
#[inline]
pub(super) fn may_start(bytes: &[u8]) -> bool {
    match *bytes {
        [first, second, _, _, _, _, _, _, marker, ..] => {
            first == 0 && second <= 15 && matches!(marker, 0xfd | 0xfe)
        }
        _ => matches!(bytes, [] | [0] | [0, ..=15, ..]),
    }
}

impl<'a> Frame<'a> {
    /// The frame at the start of `bytes`, unless they end within it.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (time, frame) = bytes.split_first_chunk::<TIME_BYTES>()?;
        let (header, size, sender, id, signature) = match *frame {
            [0xfe, size, _, system, component, id, ..] => {
                (6, size, (system, component), id.into(), 0)
            }
            [0xfd, size, flags, _, _, system, component, a, b, c, ..] => {
                (10, size, (system, component), u32::from_le_bytes([a, b, c, 0]), 13 * (flags & 1))
            }
            _ => return None,
        };
        let end = header + usize::from(size);
        let frame = frame.get(..end + 2 + usize::from(signature))?;
        Some(Self {
            time_s: u64::from_be_bytes(*time) as f64 / 1e6,
            sender,
            id,
            payload: &frame[header..end],
            length: TIME_BYTES + frame.len(),
            checked: &frame[1..end],
            checksum: u16::from_le_bytes([frame[end], frame[end + 1]]),
        })
    }

    /// Whether the checksum is right, or `None` for a message that is not used.
    #[inline]
    pub fn verify(&self) -> Option<bool> {
        // Each message's checksum ends with a byte that stands for its layout.
        let extra = match self.id {
            HEARTBEAT => 50,
            SYS_STATUS => 124,
            GPS_RAW_INT => 24,
            ATTITUDE => 39,
            LOCAL_POSITION_NED => 185,
            GLOBAL_POSITION_INT => 104,
            VFR_HUD => 20,
            BATTERY_STATUS => 154,
            EXTENDED_SYS_STATE => 130,
            _ => return None,
        };
        let mut digest = CRC.digest();
        digest.update(self.checked);
        digest.update(&[extra]);
        Some(digest.finalize() == self.checksum)
    }
}

/// Sixteen tables take sixteen bytes at a step.
type Crc = crc::Crc<u16, crc::Table<16>>;
static CRC: Crc = Crc::new(&crc::CRC_16_MCRF4XX);

//! Readers and writers on rings of their own, whose keys are drawn at random.

use super::control::{CLEAR, FULL, field};
use super::*;
use std::thread;

/// A ring that is destroyed with this.
struct Own(Key);

impl Own {
    fn new(buffer_bytes: usize, buffers: usize, readers: usize) -> Own {
        let mut keys = (0..20).map(|_| Key(fastrand::u32(0x1000_0000..0x7000_0000)));
        Own(keys.find(|&key| create(key, buffer_bytes, buffers, readers).is_ok()).expect("a free key"))
    }

    fn reader(&self) -> Reader {
        Reader::open(self.0, Arc::new(|| false)).unwrap()
    }

    fn writer(&self) -> Writer {
        Writer::open(self.0, Arc::new(|| false)).unwrap()
    }
}

impl Drop for Own {
    fn drop(&mut self) {
        let _ = destroy(self.0);
    }
}

fn rest(reader: &mut Reader) -> Vec<u8> {
    let mut all = Vec::new();
    while let Some(bytes) = reader.next_buffer().unwrap() {
        all.extend(bytes);
    }
    all
}

fn message<T>(result: Result<T>) -> String {
    result.err().expect("a refusal").to_string()
}

#[test]
fn every_reader_gets_every_observation() {
    for (buffers, readers) in [(1, 1), (2, 3), (40, 2)] {
        let (ring, mut random) = (Own::new(16, buffers, readers), fastrand::Rng::with_seed(1));
        let lengths = (0..40).map(|at| [0, 16, 64, 5, 1 + 7 * at][at % 5]);
        let sent: Vec<Vec<u8>> = lengths.map(|len| (0..len).map(|_| random.u8(..)).collect()).collect();
        thread::scope(|scope| {
            for mut reader in Vec::from_iter((0..readers).map(|_| ring.reader())) {
                let sent = &sent;
                scope.spawn(move || {
                    for (at, want) in sent.iter().enumerate() {
                        let Transfer { header, bytes_before } = reader.next_observation().unwrap().unwrap();
                        assert_eq!((header.len(), header[0], bytes_before), (4096, at as u8, 0));
                        // One that is left unread must not disturb the next.
                        if at % 7 != 3 {
                            assert_eq!(&rest(&mut reader), want);
                        }
                    }
                });
            }
            let mut writer = ring.writer();
            for (at, bytes) in sent.iter().enumerate() {
                writer.begin(&[at as u8]).unwrap();
                bytes.chunks(random.usize(1..40)).for_each(|piece| writer.write(piece).unwrap());
            }
            writer.end().unwrap();
        });
        assert_eq!(status(ring.0).unwrap().observations, 40);
    }
}

#[test]
fn a_part_filled_buffer_waits_for_the_end() {
    let ring = Own::new(4, 4, 1);
    let mut writer = ring.writer();
    writer.begin(b"a").unwrap();
    writer.write(b"0123456").unwrap();
    assert_eq!(status(ring.0).unwrap().waiting, [1]);
    drop(writer);
    let after = status(ring.0).unwrap();
    assert_eq!((after.waiting, after.has_writer, after.observations), (vec![2], false, 1));
}

#[test]
fn a_second_reader_carries_on() {
    for clears_header in [false, true] {
        let ring = Own::new(4, 8, 1);
        let mut writer = ring.writer();
        for (header, data) in [(b"a", &b"0123456789"[..]), (b"b", b"xy")] {
            writer.begin(header).unwrap();
            writer.write(data).unwrap();
        }
        writer.end().unwrap();
        let mut first = ring.reader();
        first.next_observation().unwrap();
        assert_eq!(first.next_buffer().unwrap().unwrap(), b"0123");
        drop(first);
        if clears_header {
            let headers = Ring::pair(ring.0).unwrap().1;
            headers.increment(field::READ_BUFFERS, 0);
            headers.reader(0).change(&[(FULL, -1), (CLEAR, 1)]).unwrap();
        }
        let mut second = ring.reader();
        for (header, before, data) in [(b'a', 4, &b"456789"[..]), (b'b', 0, b"xy")] {
            let transfer = second.next_observation().unwrap().unwrap();
            assert_eq!((transfer.header[0], transfer.bytes_before), (header, before));
            assert_eq!(rest(&mut second), data);
        }
    }
}

#[test]
fn a_second_writer_ends_what_the_first_left_open() {
    let ring = Own::new(4, 2, 1);
    let mut first = Writer::open(ring.0, Arc::new(|| true)).unwrap();
    first.begin(b"a").unwrap();
    assert!(message(first.write(b"0123456789")).contains("is not being read"));
    drop(first);
    thread::scope(|scope| {
        scope.spawn(|| ring.writer().begin(b"b").unwrap());
        let mut reader = ring.reader();
        reader.next_observation().unwrap();
        assert_eq!(rest(&mut reader), b"01234567");
        assert_eq!(reader.next_observation().unwrap().unwrap().header[0], b'b');
    });
}

#[test]
fn a_writer_notices_that_its_ring_was_reset() {
    let ring = Own::new(4, 2, 1);
    let mut writer = ring.writer();
    writer.begin(b"a").unwrap();
    writer.write(b"01").unwrap();
    Ring::pair(ring.0).unwrap().0.set_word(field::WRITE_STATE, 0, 0);
    for result in [writer.write(b"2"), writer.end(), writer.begin(b"b")] {
        assert!(message(result).contains("another program reset it"));
    }
}

#[test]
fn waits_end_on_request_and_with_the_ring() {
    let ring = Own::new(4, 2, 1);
    let asked = std::sync::atomic::AtomicU32::new(0);
    let stop = move || asked.fetch_add(1, std::sync::atomic::Ordering::SeqCst) > 1;
    assert_eq!(Reader::open(ring.0, Arc::new(stop)).unwrap().next_observation().unwrap(), None);
    let mut reader = ring.reader();
    let waiting = thread::spawn(move || message(reader.next_observation()));
    destroy(ring.0).unwrap();
    assert!(waiting.join().unwrap().contains("was destroyed while in use"));
    let missing = message(status(ring.0));
    assert!(missing.contains(&format!("ring create {}", ring.0)), "{missing}");
    assert!(message(destroy(ring.0)).contains("no ring"));
}

#[test]
fn places_and_keys_that_are_taken_are_refused() {
    let ring = Own::new(4, 2, 1);
    let _held = (ring.reader(), ring.writer());
    assert!(message(Reader::open(ring.0, Arc::new(|| false))).contains("one reader"));
    assert!(message(Writer::open(ring.0, Arc::new(|| false))).contains("another program is writing"));
    let below = Key(ring.0.0 - 1);
    for key in [ring.0, below] {
        assert!(message(create(key, 4, 2, 1)).contains("is taken"));
    }
    assert!(Ring::remains(below).unwrap().is_none() && status(ring.0).is_ok());
    for text in ["", "0", "ffffffff", "123456789", "ring"] {
        assert!(text.parse::<Key>().is_err(), "{text}");
    }
    assert_eq!("0xAdAd".parse::<Key>().unwrap().to_string(), "adad");
}

#[test]
fn a_damaged_control_block_is_refused() {
    let ring = Own::new(4, 2, 1);
    let data = Ring::pair(ring.0).unwrap().0;
    for (field, value, want) in [
        (field::BUFFERS, 0, "claims 0 buffers"),
        (field::BUFFERS, 3, "claims 3 buffers"),
        (field::BUFFER_BYTES, 1 << 30, "buffer 0 has under"),
        (field::READERS, 9, "claims 9 readers"),
        (field::CONNECT_KEY, 0, "unrelated key"),
        (field::DEVICE, 1, "GPU 1"),
    ] {
        let sound = data.word(field, 0);
        data.set_word(field, 0, value);
        let result = status(ring.0);
        data.set_word(field, 0, sound);
        assert!(message(result).contains(want), "{want}");
    }
    ring.writer().begin(b"a").unwrap();
    data.set(field::END_BYTES, 0, 5);
    let mut reader = ring.reader();
    reader.next_observation().unwrap();
    assert!(message(reader.next_buffer()).contains("from byte 0 to 5"));
}

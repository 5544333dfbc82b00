// Leaves two named threads running, and carries a panic out of a third.
use std::sync::mpsc::channel;
use std::thread;

#[inline(never)]
fn start_workers() {
    for _ in 0..std::env::args().count() + 1 {
        let (sender, receiver) = channel();
        let builder = thread::Builder::new().name("rusty".into());
        let body = move || {
            sender.send(()).unwrap();
            loop {
                thread::park();
            }
        };
        builder.spawn(body).unwrap(); // line: start_workers
        receiver.recv().unwrap();
    }
}

fn main() {
    start_workers();
    assert!(thread::spawn(|| panic!("on purpose")).join().is_err());
}

//! A relay on loopback to the test's own server, which watches or breaks the link.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{Db, Kind};

pub(crate) struct Relay {
    /// The database as it is reached through the relay.
    pub(crate) db: Db,
    link: Arc<Link>,
}

#[derive(Default)]
struct Link {
    accepted: AtomicUsize,
    open: AtomicUsize,
    most_open: AtomicUsize,
    /// The connections that were accepted before this one carry nothing any more.
    dropped_before: AtomicUsize,
    tried_after_drop: AtomicUsize,
    /// How often a client has begun to send, at first or after an answer.
    round_trips: AtomicUsize,
    /// The most bytes a second that each connection carries from the server.
    speed: Option<u32>,
    /// Text in the server's answers, and what the client gets in its place.
    rewrite: Option<(String, String)>,
}

impl Relay {
    pub(crate) async fn to(db: &Db) -> Self {
        Self::start(db, Link::default()).await
    }

    pub(crate) async fn slow(db: &Db, bytes_a_second: u32) -> Self {
        Self::start(db, Link { speed: Some(bytes_a_second), ..Link::default() }).await
    }

    pub(crate) fn round_trips(&self) -> usize {
        self.link.round_trips.load(SeqCst)
    }

    pub(crate) async fn rewriting(db: &Db, from: &str, to: &str) -> Self {
        assert_eq!(from.len(), to.len());
        let db = &Db {
            url: format!("{}?sslmode={}", db.url, if db.kind == Kind::MySql { "disabled" } else { "disable" }),
            ..db.clone()
        };
        Self::start(db, Link { rewrite: Some((from.to_owned(), to.to_owned())), ..Link::default() }).await
    }

    async fn start(db: &Db, link: Link) -> Self {
        let server = db.url.split_once('@').and_then(|(_, rest)| rest.split('/').next()).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = db.url.replace(&server, &listener.local_addr().unwrap().to_string());
        let relay = Self { db: Db { url, ..db.clone() }, link: Arc::new(link) };
        let link = relay.link.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(link.clone().carry(client, TcpStream::connect(&server).await.unwrap()));
            }
        });
        relay
    }

    pub(crate) fn open(&self) -> usize {
        self.link.open.load(SeqCst)
    }

    pub(crate) fn most_open(&self) -> usize {
        self.link.most_open.load(SeqCst)
    }

    /// As a firewall does: neither end is told. New connections work.
    pub(crate) fn drop_connections(&self) {
        self.link.dropped_before.store(self.link.accepted.load(SeqCst), SeqCst);
    }

    /// On how many of the dropped connections the client has sent something.
    pub(crate) fn tried_after_drop(&self) -> usize {
        self.link.tried_after_drop.load(SeqCst)
    }
}

impl Link {
    async fn carry(self: Arc<Self>, mut client: TcpStream, mut server: TcpStream) {
        let number = self.accepted.fetch_add(1, SeqCst);
        self.most_open.fetch_max(self.open.fetch_add(1, SeqCst) + 1, SeqCst);
        client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
        let (mut asked, mut answered, mut was_tried) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
        let mut was_request = false;
        loop {
            let (read, is_request) = tokio::select! {
                read = client.read(&mut asked) => (read, true),
                read = server.read(&mut answered) => (read, false),
            };
            let Ok(length @ 1..) = read else { break };
            self.round_trips.fetch_add(usize::from(is_request && !was_request), SeqCst);
            was_request = is_request;
            if let Some(speed) = self.speed.filter(|_| !is_request) {
                tokio::time::sleep(std::time::Duration::from_secs(length as u64) / speed).await;
            }
            let sent = if number < self.dropped_before.load(SeqCst) {
                self.tried_after_drop.fetch_add(usize::from(is_request && !was_tried), SeqCst);
                was_tried |= is_request;
                Ok(())
            } else if is_request {
                server.write_all(&asked[..length]).await
            } else {
                client.write_all(self.rewritten(&mut answered[..length])).await
            };
            if sent.is_err() {
                break;
            }
        }
        self.open.fetch_sub(1, SeqCst);
    }

    fn rewritten<'a>(&self, bytes: &'a mut [u8]) -> &'a [u8] {
        if let Some((from, to)) = &self.rewrite
            && let Some(at) = bytes.windows(from.len()).position(|window| window == from.as_bytes())
        {
            bytes[at..][..to.len()].copy_from_slice(to.as_bytes());
        }
        bytes
    }
}

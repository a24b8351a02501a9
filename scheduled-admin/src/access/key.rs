//! Checking the token, and signing sessions with it.
//!
//! A session is its end and a signature. So the cookie never holds the token, every node with the token accepts it, and
//! a new token ends all sessions.

use std::sync::Arc;

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use scheduled_runtime::jiff::Timestamp;
use sha2::Sha256;

/// Length is the guard against guessing. A limit on attempts would let any stranger lock the operators out.
const MIN_TOKEN_BYTES: usize = 16;
const SESSION_SECONDS: i64 = 12 * 3600;

#[derive(Clone)]
pub(crate) struct Key(Arc<Inner>);

struct Inner {
    mac: Hmac<Sha256>,
    /// Signatures are compared in place of tokens: in constant time, and all of one length.
    token_signature: Vec<u8>,
    /// Differs with the token, since cookies do not tell the ports of one host apart.
    cookie: String,
}

impl Key {
    /// `None` if the token is too short.
    pub(super) fn new(token: &str) -> Option<Self> {
        let token = Some(token.trim()).filter(|token| token.len() >= MIN_TOKEN_BYTES)?;
        let mac = Hmac::<Sha256>::new_from_slice(token.as_bytes()).expect("HMAC takes a key of any length");
        let token_signature = signing(&mac, "token", token).finalize().into_bytes().to_vec();
        let cookie = format!("scheduled_session_{}", short(signing(&mac, "cookie", "")) % 10_000);
        Some(Self(Arc::new(Inner { mac, token_signature, cookie })))
    }

    pub(crate) fn is_token(&self, token: &str) -> bool {
        signing(&self.0.mac, "token", token.trim()).verify_slice(&self.0.token_signature).is_ok()
    }

    pub(crate) fn has_session(&self, headers: &HeaderMap, now: Timestamp) -> bool {
        let check = |session: &str| {
            let (end, signature) = session.split_once('.')?;
            let signature = u128::from_str_radix(signature, 16).ok()?.to_be_bytes();
            signing(&self.0.mac, "session", end).verify_truncated_left(&signature).ok()?;
            Some(now.as_second() < end.parse().ok()?)
        };
        super::cookies(headers, &self.0.cookie).any(|session| check(session) == Some(true))
    }

    /// A `Set-Cookie` value. With no `Path`, the browser keeps it for the prefix that the admin is under.
    pub(crate) fn start_session(&self, now: Timestamp, is_https: bool) -> String {
        let end = (now.as_second() + SESSION_SECONDS).to_string();
        let signature = short(signing(&self.0.mac, "session", &end));
        let secure = if is_https { "; Secure" } else { "" };
        format!("{}={end}.{signature:x}; Max-Age={SESSION_SECONDS}; HttpOnly; SameSite=Lax{secure}", self.0.cookie)
    }

    pub(crate) fn end_session(&self) -> String {
        format!("{}=; Max-Age=0; HttpOnly; SameSite=Lax", self.0.cookie)
    }
}

fn signing(mac: &Hmac<Sha256>, purpose: &str, text: &str) -> Hmac<Sha256> {
    mac.clone().chain_update(purpose).chain_update(":").chain_update(text)
}

fn short(mac: Hmac<Sha256>) -> u128 {
    u128::from_be_bytes(*mac.finalize().into_bytes().first_chunk().expect("a signature has 32 bytes"))
}

//! Checking the token, and signing sessions with it.
//!
//! A session cookie holds its expiry time and an HMAC of that time, keyed with the token. So the cookie never holds the
//! token itself, every node that has the token accepts it, and changing the token ends all sessions.

use std::sync::Arc;

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use scheduled_runtime::jiff::Timestamp;
use sha2::Sha256;

use crate::cookie;

/// Length is the only protection against guessing. Attempts are not rate-limited, because that would let anyone lock
/// the operators out.
const MIN_TOKEN_BYTES: usize = 16;
const SESSION_SECONDS: i64 = 12 * 3600;

#[derive(Clone)]
pub(crate) struct SessionKey(Arc<Inner>);

struct Inner {
    mac: Hmac<Sha256>,
    /// Tokens are compared by their signatures, in constant time, so that timing reveals neither content nor length.
    token_signature: Vec<u8>,
    /// Derived from the token. Browsers share cookies between the ports of a host, so two admins need two names.
    cookie_name: String,
}

impl SessionKey {
    /// `None` if the token is too short.
    pub(super) fn new(token: &str) -> Option<Self> {
        let token = Some(token.trim()).filter(|token| token.len() >= MIN_TOKEN_BYTES)?;
        let mac = Hmac::<Sha256>::new_from_slice(token.as_bytes()).expect("HMAC takes a key of any length");
        let token_signature = sign(&mac, "token", token).finalize().into_bytes().to_vec();
        let cookie_name = format!("scheduled_session_{}", truncated(sign(&mac, "cookie", "")) % 10_000);
        Some(Self(Arc::new(Inner { mac, token_signature, cookie_name })))
    }

    pub(crate) fn is_token(&self, token: &str) -> bool {
        sign(&self.0.mac, "token", token.trim()).verify_slice(&self.0.token_signature).is_ok()
    }

    pub(crate) fn has_session(&self, headers: &HeaderMap, now: Timestamp) -> bool {
        let check = |session: &str| {
            let (expiry, signature) = session.split_once('.')?;
            let signature = u128::from_str_radix(signature, 16).ok()?.to_be_bytes();
            sign(&self.0.mac, "session", expiry).verify_truncated_left(&signature).ok()?;
            Some(now.as_second() < expiry.parse().ok()?)
        };
        cookie::values(headers, &self.0.cookie_name).any(|session| check(session) == Some(true))
    }

    /// A `Set-Cookie` value. It has no `Path`, so the browser scopes it to the prefix that the admin is under.
    pub(crate) fn start_session(&self, now: Timestamp, is_https: bool) -> String {
        let expiry = (now.as_second() + SESSION_SECONDS).to_string();
        let signature = truncated(sign(&self.0.mac, "session", &expiry));
        let secure = if is_https { "; Secure" } else { "" };
        format!(
            "{}={expiry}.{signature:x}; Max-Age={SESSION_SECONDS}; HttpOnly; SameSite=Lax{secure}",
            self.0.cookie_name
        )
    }

    pub(crate) fn end_session(&self) -> String {
        format!("{}=; Max-Age=0; HttpOnly; SameSite=Lax", self.0.cookie_name)
    }
}

fn sign(mac: &Hmac<Sha256>, purpose: &str, text: &str) -> Hmac<Sha256> {
    mac.clone().chain_update(purpose).chain_update(":").chain_update(text)
}

fn truncated(mac: Hmac<Sha256>) -> u128 {
    u128::from_be_bytes(*mac.finalize().into_bytes().first_chunk().expect("a signature has 32 bytes"))
}

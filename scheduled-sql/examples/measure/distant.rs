//! A database that is far away, behind a relay on loopback that holds everything back.

use std::time::{Duration, Instant};

use anyhow::Result;
use scheduled_runtime::{Job, trigger};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

use crate::bench::{Bench, add, waiting};
use crate::rates::rate;

const ROUND_TRIP: Duration = Duration::from_millis(20);
const ADDS: u32 = 100;
const ONE_SHOTS: usize = 20_000;

pub(crate) async fn twenty_milliseconds_away(url: &str) -> Result<()> {
    let Some(server) = url.split_once('@').and_then(|(_, rest)| rest.split('/').next()) else { return Ok(()) };
    let url = &url.replace(server, &relay(server.to_owned()).await?);

    let mut bench = Bench::new(url);
    let node = bench.node(|builder| builder.standby(true)).await?;
    let began = Instant::now();
    for number in 0..ADDS {
        node.add(waiting(number as usize)).await?;
    }
    let adding = began.elapsed() / ADDS;
    add(&node, ONE_SHOTS, |_| Job::task("nothing").trigger(trigger::after(Duration::ZERO))).await?;
    let draining = rate(&mut bench, &[node], ONE_SHOTS).await?;

    let mut lateness = Vec::new();
    for pools in [1, 30] {
        let pool = |number: usize| format!("pool-{}", number % pools);
        let node =
            bench.node(|builder| (0..pools).fold(builder, |builder, number| builder.pool(pool(number), 30))).await?;
        let (every_second, earlier) = (trigger::cron("* * * * * *")?, bench.runs());
        add(&node, 30, |number| Job::task("timed").pool(pool(number)).trigger(every_second.clone()).repeat(7)).await?;
        bench.until_runs(earlier + 30 * 7).await;
        bench.stop_nodes().await;
        lateness.push(bench.take_lateness().0);
    }
    println!(
        "20 ms away: `add` {adding:.1?}; draining {draining:.0} runs a second; median lateness {:.1?} with 1 pool, {:.1?} with 30",
        lateness[0], lateness[1]
    );
    bench.clean_up().await
}

/// Returns its address.
async fn relay(server: String) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?.to_string();
    tokio::spawn(async move {
        while let (Ok((client, _)), Ok(server)) = (listener.accept().await, TcpStream::connect(&server).await) {
            _ = client.set_nodelay(true).and(server.set_nodelay(true));
            let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
            tokio::spawn(carry(from_client, to_server));
            tokio::spawn(carry(from_server, to_client));
        }
    });
    Ok(address)
}

/// Delays each piece by half a round trip, without making it wait for the one before.
async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> Result<()> {
    let (sender, mut pieces) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut piece = Vec::with_capacity(1 << 16);
        while let Ok(1..) = from.read_buf(&mut piece).await {
            _ = sender.send((tokio::time::Instant::now() + ROUND_TRIP / 2, piece.clone()));
            piece.clear();
        }
    });
    while let Some((due, piece)) = pieces.recv().await {
        tokio::time::sleep_until(due).await;
        to.write_all(&piece).await?;
    }
    Ok(())
}

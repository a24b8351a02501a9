//! The queue that decides which job in memory starts next. A job is identified by its slot, a small index.
//!
//! As its time nears, a slot moves through three stages: a coarse time bucket, the timers (sorted by instant), and its
//! pool's queue (sorted by priority).
//!
//! The buckets keep distant jobs out of the timers, so adding a job costs the same however many wait for next month. As
//! in a hierarchical timer wheel, later buckets are wider, and each is split into narrower ones just before it begins.

mod lists;

use std::cmp::Reverse;
use std::num::NonZero;

use self::lists::{Link, Lists, Ring};
use crate::Moment;
use crate::rules::{Class, Turns};

pub type SlotIndex = u32;
pub type PoolIndex = u16;

/// A pool that is never full. A job waits in it if its next step starts no run.
pub const NO_POOL: PoolIndex = 0;

/// Buckets are counted in steps of 2^34 ns, or about 17 s.
const STEP_BITS: u32 = 34;
/// A place that is at least this many steps ahead goes into a bucket.
const FAR_STEPS: u64 = 8;
/// How many slots each call of `prepare` moves out of the next bucket.
const SORTED_PER_TURN: usize = 128;

/// When and where a slot waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub at: Moment,
    pub priority: i32,
    pub pool: PoolIndex,
    pub class: Class,
}

impl Place {
    #[inline]
    fn rank(self) -> (Reverse<i32>, Moment) {
        (Reverse(self.priority), self.at)
    }
}

/// A [`Place`] and its bucket, flattened so that they fit in 16 bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Position {
    at: Option<Moment>,
    priority: i32,
    pool: PoolIndex,
    class: Class,
    /// Set while the slot is in a bucket. The bucket is `2^width` steps wide.
    width: Option<NonZero<u8>>,
}

impl Position {
    #[inline]
    fn place(self) -> Option<Place> {
        self.at.map(|at| Place { at, priority: self.priority, pool: self.pool, class: self.class })
    }

    /// The step at which its bucket begins.
    #[inline]
    fn bucket(self) -> Option<u64> {
        let width = self.width?.get();
        Some(step_of(self.at?) >> width << width)
    }
}

#[inline]
fn step_of(instant: Moment) -> u64 {
    instant.nanos() >> STEP_BITS
}

/// A pool's size, its runs in progress, and the slots that are due in it.
#[derive(Debug)]
pub struct PoolQueue {
    pub size: usize,
    pub running: usize,
    /// One list for each [`Class`].
    due: [Lists<(Reverse<i32>, Moment)>; 2],
    turns: Turns,
}

impl PoolQueue {
    #[inline]
    #[must_use]
    pub fn waiting(&self) -> usize {
        self.due[0].len() + self.due[1].len()
    }

    #[inline]
    fn can_start(&self) -> bool {
        self.waiting() > 0 && self.running < self.size
    }

    /// Since when the slots that are next in line have been due.
    fn due_since(&self) -> Option<Moment> {
        self.due.iter().filter_map(|due| Some(due.first_key()?.1)).min()
    }

    #[inline]
    fn pop(&mut self, links: &mut [Link]) -> Option<SlotIndex> {
        let priority = |class: Class| self.due[class as usize].first_key().map(|(Reverse(priority), _)| priority);
        let class = self.turns.take(priority(Class::Recurring), priority(Class::OneShot))?;
        self.due[class as usize].pop(links)
    }
}

#[derive(Debug)]
pub struct DueQueue {
    buckets: Lists<u64>,
    timers: Lists<Place>,
    pub pools: Vec<PoolQueue>,
    positions: Vec<Position>,
    links: Vec<Link>,
    /// Every slot that is due at or before this instant is in its pool's queue.
    horizon: Moment,
}

impl DueQueue {
    /// Takes the size of each pool, starting with [`NO_POOL`].
    pub fn new(sizes: impl Iterator<Item = usize>) -> Self {
        let pools = sizes
            .map(|size| PoolQueue { size, running: 0, due: [Lists::new(), Lists::new()], turns: Turns::default() })
            .collect();
        let (positions, links) = (Vec::new(), Vec::new());
        Self { buckets: Lists::new(), timers: Lists::new(), pools, positions, links, horizon: Moment::MIN }
    }

    /// Moves the slot to `place`. `None` takes it out of the queue.
    #[inline]
    pub fn set(&mut self, slot: SlotIndex, place: Option<Place>) {
        let before = self.positions.get(slot as usize).and_then(|position| position.place());
        if before != place {
            if let Some(before) = before {
                self.remove(slot, before);
            }
            if let Some(place) = place {
                self.insert(slot, place, self.horizon);
            }
        }
    }

    #[inline]
    fn insert(&mut self, slot: SlotIndex, place: Place, now: Moment) {
        while self.positions.len() <= slot as usize {
            self.positions.push(Position::default());
            self.links.push(Link::default());
        }
        let Place { at, priority, pool, class } = place;
        // A bucket's width is at most a quarter of the time until the slot is due.
        let ahead = step_of(at).saturating_sub(step_of(now));
        let width = (2 * ahead / FAR_STEPS).checked_ilog2().and_then(|width| NonZero::new(width.try_into().ok()?));
        let position = Position { at: Some(at), priority, pool, class, width };
        self.positions[slot as usize] = position;
        let ring = Ring::of(slot, &mut self.links);
        if let Some(bucket) = position.bucket() {
            self.buckets.append(bucket, ring, &mut self.links);
        } else if at > self.horizon {
            self.timers.append(place, ring, &mut self.links);
        } else {
            self.pools[usize::from(pool)].due[place.class as usize].append(place.rank(), ring, &mut self.links);
        }
    }

    fn remove(&mut self, slot: SlotIndex, place: Place) {
        if let Some(bucket) = std::mem::take(&mut self.positions[slot as usize]).bucket() {
            self.buckets.remove(bucket, slot, &mut self.links);
        } else if place.at > self.horizon {
            self.timers.remove(place, slot, &mut self.links);
        } else {
            self.pools[usize::from(place.pool)].due[place.class as usize].remove(place.rank(), slot, &mut self.links);
        }
    }

    /// Empties the queue, so that it can be filled again after the clock has stepped. Gives each slot's old place.
    pub fn clear(&mut self, now: Moment) -> impl Iterator<Item = Option<Place>> + use<> {
        (self.buckets, self.timers, self.horizon) = (Lists::new(), Lists::new(), now);
        for pool in &mut self.pools {
            pool.due = [Lists::new(), Lists::new()];
        }
        self.links.clear();
        std::mem::take(&mut self.positions).into_iter().map(Position::place).chain(std::iter::repeat(None))
    }

    /// Moves what is due into the pools' queues.
    #[inline]
    pub fn advance(&mut self, now: Moment) {
        if self.next_timer(Moment::MIN).is_some_and(|at| at <= now) {
            self.release(now);
        }
        self.horizon = self.horizon.max(now);
    }

    fn release(&mut self, now: Moment) {
        while self.sort_one(step_of(now), now) {}
        while self.timers.first_key().is_some_and(|place| place.at <= now)
            && let Some((place, ring)) = self.timers.pop_ring()
        {
            self.pools[usize::from(place.pool)].due[place.class as usize].append(place.rank(), ring, &mut self.links);
        }
    }

    /// Splits up part of the next bucket, so that the work is done in idle time before the bucket begins. Returns
    /// whether more remains.
    pub fn prepare(&mut self) -> bool {
        (0..SORTED_PER_TURN).all(|_| self.sort_one(step_of(self.horizon) + 1, self.horizon))
    }

    /// Moves one slot out of a bucket that begins at or before `step`. Returns whether there was such a slot.
    fn sort_one(&mut self, step: u64, now: Moment) -> bool {
        let has_begun = self.buckets.first_key().is_some_and(|bucket| bucket <= step);
        if has_begun
            && let Some(slot) = self.buckets.pop(&mut self.links)
            && let Some(place) = self.positions[slot as usize].place()
        {
            self.insert(slot, place, now);
        }
        has_begun
    }

    /// Takes out a slot that is due and whose pool has room. Between pools, the one that has waited longest goes.
    #[inline]
    pub fn pop(&mut self) -> Option<(SlotIndex, PoolIndex)> {
        let open = self.pools.iter_mut().filter(|pool| pool.can_start());
        let slot = open.reduce(|a, b| if b.due_since() < a.due_since() { b } else { a })?.pop(&mut self.links)?;
        let position = &mut self.positions[slot as usize];
        position.at = None;
        Some((slot, position.pool))
    }

    /// The slots that are due, and wait for room.
    #[must_use]
    pub fn waiting(&self) -> Vec<SlotIndex> {
        self.pools.iter().flat_map(|pool| &pool.due).flat_map(|due| due.slots(&self.links)).collect()
    }

    #[inline]
    #[must_use]
    pub fn can_start(&self) -> bool {
        self.pools.iter().any(PoolQueue::can_start)
    }

    /// When the queue next needs attention: a slot falls due, or a bucket must be split. A split is never earlier than
    /// `sort_from`.
    #[inline]
    #[must_use]
    pub fn next_timer(&self, sort_from: Moment) -> Option<Moment> {
        let bucket =
            self.buckets.first_key().map(|bucket| Moment::from_nanos((bucket - 1) << STEP_BITS).max(sort_from));
        match (self.timers.first_key(), bucket) {
            (Some(place), Some(bucket)) => Some(place.at.min(bucket)),
            (place, bucket) => place.map(|place| place.at).or(bucket),
        }
    }
}

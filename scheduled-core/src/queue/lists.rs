//! Slots sorted by a key. Slots with equal keys share a linked list, so jobs that are due together move in one step.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::SlotIndex;

/// A slot's neighbours in its ring. A slot is in at most one ring, so all [`Lists`] share one table of these.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Link {
    previous: SlotIndex,
    next: SlotIndex,
}

/// A circular, doubly linked list of slots.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    head: SlotIndex,
    len: u32,
}

impl Ring {
    #[inline]
    pub(super) fn of(slot: SlotIndex, links: &mut [Link]) -> Self {
        links[slot as usize] = Link { previous: slot, next: slot };
        Self { head: slot, len: 1 }
    }

    #[inline]
    fn append(&mut self, back: Self, links: &mut [Link]) {
        let (own_tail, tail) = (links[self.head as usize].previous, links[back.head as usize].previous);
        links[own_tail as usize].next = back.head;
        links[back.head as usize].previous = own_tail;
        links[tail as usize].next = self.head;
        links[self.head as usize].previous = tail;
        self.len += back.len;
    }

    /// Returns whether the ring is empty now.
    #[inline]
    fn remove(&mut self, slot: SlotIndex, links: &mut [Link]) -> bool {
        let Link { previous, next } = links[slot as usize];
        links[previous as usize].next = next;
        links[next as usize].previous = previous;
        if self.head == slot {
            self.head = next;
        }
        self.len -= 1;
        self.len == 0
    }
}

#[derive(Debug)]
pub(super) struct Lists<K> {
    /// The list with the lowest key. It is kept out of the tree because every run reads it.
    first: Option<(K, Ring)>,
    rest: BTreeMap<K, Ring>,
    len: usize,
}

impl<K: Ord + Copy> Lists<K> {
    pub(super) fn new() -> Self {
        Self { first: None, rest: BTreeMap::new(), len: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn first_key(&self) -> Option<K> {
        self.first.map(|(key, _)| key)
    }

    pub(super) fn slots(&self, links: &[Link]) -> impl Iterator<Item = SlotIndex> {
        let rings = self.first.iter().map(|(_, ring)| ring).chain(self.rest.values());
        let next = |slot: &SlotIndex| Some(links[*slot as usize].next);
        rings.flat_map(move |ring| std::iter::successors(Some(ring.head), next).take(ring.len as usize))
    }

    /// Puts `ring` behind the slots that have this key already.
    #[inline]
    pub(super) fn append(&mut self, key: K, ring: Ring, links: &mut [Link]) {
        self.len += ring.len as usize;
        match &mut self.first {
            Some((first, front)) if *first == key => front.append(ring, links),
            Some((first, _)) if *first < key => self.append_to_rest(key, ring, links),
            first => {
                if let Some((key, ring)) = first.replace((key, ring)) {
                    self.append_to_rest(key, ring, links);
                }
            }
        }
    }

    fn append_to_rest(&mut self, key: K, ring: Ring, links: &mut [Link]) {
        self.rest.entry(key).and_modify(|front| front.append(ring, links)).or_insert(ring);
    }

    /// Takes out all the slots that have the first key.
    pub(super) fn pop_ring(&mut self) -> Option<(K, Ring)> {
        std::mem::replace(&mut self.first, self.rest.pop_first()).inspect(|(_, ring)| self.len -= ring.len as usize)
    }

    #[inline]
    pub(super) fn pop(&mut self, links: &mut [Link]) -> Option<SlotIndex> {
        let slot = self.first?.1.head;
        self.remove_from_first(slot, links);
        Some(slot)
    }

    pub(super) fn remove(&mut self, key: K, slot: SlotIndex, links: &mut [Link]) {
        if self.first_key() == Some(key) {
            self.remove_from_first(slot, links);
        } else if let Entry::Occupied(mut ring) = self.rest.entry(key) {
            self.len -= 1;
            if ring.get_mut().remove(slot, links) {
                ring.remove();
            }
        }
    }

    #[inline]
    fn remove_from_first(&mut self, slot: SlotIndex, links: &mut [Link]) {
        self.len -= 1;
        if self.first.as_mut().is_some_and(|(_, ring)| ring.remove(slot, links)) {
            self.pop_ring();
        }
    }
}

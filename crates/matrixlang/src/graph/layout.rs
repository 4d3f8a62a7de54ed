//! Places boxes in layers, so that every wire runs downward and passes under no box.
//!
//! A value that is needed several layers down takes one slot in each layer between, however many
//! boxes read it. Slots are drawn toward their neighbours above and below, by turns.

use std::collections::BTreeMap;

const LAYER_GAP: f64 = 30.0;
const BOX_GAP: f64 = 18.0;
const WIRE_GAP: f64 = 9.0;
const SWEEPS: usize = 9;

pub(super) type Point = (f64, f64);

pub(super) struct Block {
    pub id: usize,
    pub width: f64,
    pub height: f64,
    /// The blocks that it reads with an arrow. They come before it, or lie outside.
    pub sources: Vec<usize>,
    /// Those whose wires go on inside it, each at a fixed distance from its left edge.
    pub entries: Vec<(usize, f64)>,
}

/// Runs straight down from `from` to the height `bend`, and then curves to `to`.
pub(super) struct Wire {
    pub from: Point,
    pub bend: f64,
    pub to: Point,
    pub has_arrow: bool,
}

#[derive(Default)]
pub(super) struct Layout {
    pub width: f64,
    pub height: f64,
    /// The top left corner of each block.
    pub corners: Vec<Point>,
    pub wires: Vec<Wire>,
    /// Where each value from outside crosses the top edge.
    pub entries: Vec<(usize, f64)>,
}

/// A block, or a point on a wire.
#[derive(Default)]
struct Slot {
    layer: usize,
    width: f64,
    height: f64,
    centre: f64,
    /// Slots in the layer above, each with the wire's offset from this centre, if that is fixed.
    above: Vec<(usize, Option<f64>)>,
    below: Vec<(usize, f64)>,
}

pub(super) fn arrange(blocks: &[Block]) -> Layout {
    let (mut slots, entries) = slots(blocks);
    let mut layers = vec![Vec::new(); slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0)];
    slots.iter().enumerate().for_each(|(index, slot)| layers[slot.layer].push(index));
    for sweep in 0..SWEEPS {
        let is_downward = sweep % 2 == 0;
        for step in 0..layers.len() {
            let layer = if is_downward { step } else { layers.len() - 1 - step };
            settle(&mut slots, &mut layers[layer], is_downward);
        }
    }
    let left = slots.iter().map(|slot| slot.centre - slot.width / 2.0).fold(f64::INFINITY, f64::min);
    slots.iter_mut().for_each(|slot| slot.centre -= left);

    let (mut bands, mut height) = (Vec::new(), -LAYER_GAP);
    for layer in &layers {
        let top = height + LAYER_GAP;
        height = top + layer.iter().map(|&slot| slots[slot].height).fold(0.0, f64::max);
        bands.push((top, height));
    }
    let mut wires = Vec::new();
    for slot in &slots {
        let mut above = slot.above.clone();
        above.sort_by(|a, b| slots[a.0].centre.total_cmp(&slots[b.0].centre));
        let spacing = (slot.width / above.len() as f64).min(28.0);
        for (position, &(source, offset)) in above.iter().enumerate() {
            let spread = spacing * (position as f64 - (above.len() - 1) as f64 / 2.0);
            let (source, (top, bend)) = (&slots[source], bands[slot.layer - 1]);
            let to = (slot.centre + offset.unwrap_or(spread), bands[slot.layer].0);
            wires.push(Wire {
                from: (source.centre, top + source.height),
                bend,
                to,
                has_arrow: offset.is_none(),
            });
        }
    }
    Layout {
        width: slots.iter().map(|slot| slot.centre + slot.width / 2.0).fold(0.0, f64::max),
        height: height.max(0.0),
        corners: slots[..blocks.len()]
            .iter()
            .map(|it| (it.centre - it.width / 2.0, bands[it.layer].0))
            .collect(),
        wires,
        entries: entries.into_iter().map(|(id, slot)| (id, slots[slot].centre)).collect(),
    }
}

/// The slots, those of the blocks first, and the slot of each value from outside.
fn slots(blocks: &[Block]) -> (Vec<Slot>, Vec<(usize, usize)>) {
    let mut slots: Vec<Slot> = blocks
        .iter()
        .map(|block| Slot { width: block.width, height: block.height, ..Slot::default() })
        .collect();
    let mut places: BTreeMap<usize, usize> = blocks.iter().map(|block| block.id).zip(0..).collect();
    let (mut links, mut entries) = (Vec::new(), Vec::new());
    for (target, block) in blocks.iter().enumerate() {
        let passing = block.entries.iter().map(|&(id, x)| (id, Some(x - block.width / 2.0)));
        for (id, offset) in block.sources.iter().map(|&id| (id, None)).chain(passing) {
            let source = *places.entry(id).or_insert_with(|| {
                entries.push((id, slots.len()));
                slots.push(Slot::default());
                slots.len() - 1
            });
            links.push((source, target, offset));
        }
    }
    slots[..blocks.len()].iter_mut().for_each(|slot| slot.layer = usize::from(!entries.is_empty()));
    for &(source, target, _) in &links {
        slots[target].layer = slots[target].layer.max(slots[source].layer + 1);
    }
    // A block sinks to just above its first reader.
    let mut latest = vec![usize::MAX; slots.len()];
    for &(source, target, _) in links.iter().rev().filter(|link| link.0 < blocks.len()) {
        latest[source] = latest[source].min(slots[target].layer - 1);
        slots[source].layer = latest[source];
    }
    let mut trunks: Vec<Vec<usize>> = (0..slots.len()).map(|slot| vec![slot]).collect();
    for (source, target, offset) in links {
        let (trunk, first) = (&mut trunks[source], slots[source].layer);
        let distance = slots[target].layer - first;
        while trunk.len() < distance {
            let point = slots.len();
            slots.push(Slot { layer: first + trunk.len(), ..Slot::default() });
            join(&mut slots, trunk[trunk.len() - 1], point, Some(0.0));
            trunk.push(point);
        }
        join(&mut slots, trunk[distance - 1], target, offset);
    }
    (slots, entries)
}

fn join(slots: &mut [Slot], upper: usize, lower: usize, offset: Option<f64>) {
    slots[upper].below.push((lower, offset.unwrap_or(0.0)));
    slots[lower].above.push((upper, offset));
}

/// Orders one layer, and moves its slots as near to their neighbours as they can come without overlapping.
fn settle(slots: &mut [Slot], layer: &mut [usize], is_downward: bool) {
    let wish = |slot: &Slot| {
        let above = slot.above.iter().map(|&(other, offset)| slots[other].centre - offset.unwrap_or(0.0));
        let below = slot.below.iter().map(|&(other, offset)| slots[other].centre + offset);
        let looks_up = if is_downward { !slot.above.is_empty() } else { slot.below.is_empty() };
        let pulls: Vec<f64> = if looks_up { above.collect() } else { below.collect() };
        if pulls.is_empty() { slot.centre } else { pulls.iter().sum::<f64>() / pulls.len() as f64 }
    };
    let mut wishes: Vec<(f64, usize)> = layer.iter().map(|&slot| (wish(&slots[slot]), slot)).collect();
    wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
    // Isotonic regression: neighbours that would overlap are pooled, and move as one.
    let (mut packed, mut pools, mut edge) = (Vec::new(), Vec::<(f64, usize)>::new(), 0.0);
    for &(wish, slot) in &wishes {
        let room = slots[slot].width + if slots[slot].width > 0.0 { BOX_GAP } else { WIRE_GAP };
        packed.push(edge + room / 2.0);
        let (mut sum, mut count) = (wish - edge - room / 2.0, 1);
        edge += room;
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 as f64 > sum / count as f64) {
            (sum, count) = (sum + last.0, count + last.1);
        }
        pools.push((sum, count));
    }
    let shifts = pools.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    for (position, shift) in shifts.enumerate() {
        layer[position] = wishes[position].1;
        slots[layer[position]].centre = packed[position] + shift;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_apart_and_below_what_they_read() {
        let block = |id: usize| {
            let sources = [id / 2, id * 7 % 11, 99]
                .into_iter()
                .filter(|&it| it < id || it == 99 && id.is_multiple_of(9));
            let (width, height) = (40.0 + (id * 37 % 90) as f64, 20.0 + (id % 4 * 15) as f64);
            Block { id, width, height, sources: sources.collect(), entries: Vec::new() }
        };
        let blocks: Vec<Block> = (0..40).map(block).collect();
        let layout = arrange(&blocks);
        assert_eq!(layout.entries.len(), 1);
        for (block, &(x, y)) in blocks.iter().zip(&layout.corners) {
            assert!(x > -1e-6 && x + block.width < layout.width + 1e-6 && y + block.height <= layout.height);
            for (other, &(left, top)) in blocks.iter().zip(&layout.corners).take(block.id) {
                assert!(top != y || left + other.width < x || x + block.width < left);
                assert!(!block.sources.contains(&other.id) || top + other.height < y);
            }
        }
        let arrows = layout.wires.iter().filter(|wire| wire.has_arrow).count();
        assert_eq!(arrows, blocks.iter().map(|block| block.sources.len()).sum::<usize>());
    }
}

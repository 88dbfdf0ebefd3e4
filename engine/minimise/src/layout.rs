//! The blocks and the set of free parameters go in. Each free parameter's *slot* comes out, which is its row in all
//! vectors and matrices of a search, with the pattern of those matrices and a colouring for differences.

use crate::sparse::Pattern;

/// The free parameters of one block.
#[derive(Debug)]
pub(crate) struct Block {
    /// How many parameters its term has, fixed ones included.
    pub width: usize,
    /// Where each free one is in the term.
    pub positions: Vec<usize>,
    pub slots: Vec<usize>,
    /// The place in the pattern of each pair of them: a lower triangle, row by row.
    pub places: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Layout {
    /// The parameter in each slot.
    pub parameters: Vec<usize>,
    /// The slot of each parameter that is free.
    pub slots: Vec<Option<usize>>,
    pub blocks: Vec<Block>,
    pub pattern: Pattern,
    /// For each slot. No block has two slots of one colour.
    pub colours: Vec<usize>,
}

impl Layout {
    /// A parameter that no block lists gets no slot.
    pub fn new(blocks: &[Vec<usize>], free: &[bool]) -> Self {
        let mut users = vec![Vec::new(); free.len()];
        for (number, block) in blocks.iter().enumerate() {
            block.iter().for_each(|&parameter| users[parameter].push(number));
        }
        // With the most widely shared parameters last, factoring couples no blocks that were apart.
        let mut parameters: Vec<usize> =
            (0..free.len()).filter(|&i| free[i] && !users[i].is_empty()).collect();
        parameters.sort_by_key(|&i| (users[i].len(), users[i][0]));
        let mut slots = vec![None; free.len()];
        for (slot, &parameter) in parameters.iter().enumerate() {
            slots[parameter] = Some(slot);
        }

        let slots_of = |block: &Vec<usize>| block.iter().filter_map(|&i| slots[i]).collect::<Vec<_>>();
        let pattern = Pattern::new(parameters.len(), blocks.iter().map(slots_of));
        let describe = |block: &Vec<usize>| {
            let own = slots_of(block);
            let pairs = (0..own.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
            Block {
                width: block.len(),
                positions: (0..block.len()).filter(|&position| slots[block[position]].is_some()).collect(),
                places: pairs.map(|(a, b)| pattern.place(own[a], own[b])).collect(),
                slots: own,
            }
        };
        let blocks: Vec<Block> = blocks.iter().map(describe).collect();

        let mut colours = vec![0; parameters.len()];
        let mut denied_to = vec![usize::MAX; parameters.len()];
        for slot in (0..parameters.len()).rev() {
            let neighbours = users[parameters[slot]].iter().flat_map(|&block| &blocks[block].slots);
            neighbours.filter(|&&other| other > slot).for_each(|&other| denied_to[colours[other]] = slot);
            colours[slot] = denied_to.iter().take_while(|&&denied| denied == slot).count();
        }
        Self { parameters, slots, blocks, pattern, colours }
    }

    pub fn size(&self) -> usize {
        self.parameters.len()
    }

    pub fn colour_count(&self) -> usize {
        self.colours.iter().max().map_or(0, |last| last + 1)
    }

    /// The numbers of the parameters whose slots pass the test, in rising order.
    pub fn select(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.slots.len()).filter(|&i| self.slots[i].is_some_and(&test)).collect()
    }
}

/// Where a pair is in a lower triangle that is stored row by row.
pub(crate) fn triangle(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) + 1) / 2 + a.min(b)
}

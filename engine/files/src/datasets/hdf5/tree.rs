//! An HDF5 file goes in; the path of each dataset comes out, and any path can then be followed.
//!
//! The crate's own listing fails as a whole on one member that it cannot parse, and drops the links that lead
//! nowhere. Here such a member keeps its name, and its fault is told only to whoever asks for it.

use super::file::File;
use crate::error::{Error, Result, quoted, refuse};
use hdf5_reader::btree_v1::collect_btree_v1_leaves_storage;
use hdf5_reader::btree_v2::{BTreeV2Header, BTreeV2Record, collect_btree_v2_records_storage};
use hdf5_reader::fractal_heap::FractalHeap;
use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::link::{self, LinkTarget};
use hdf5_reader::symbol_table::SymbolTableNode;
use std::collections::{BTreeMap, HashMap, VecDeque};

const MAX_LINKS: usize = 200_000;
/// The bytes of all paths together.
const MAX_PATHS: usize = 16 << 20;
/// The most soft links on the way to one object, as in HDF5's own library.
const MAX_HOPS: usize = 16;
/// Where MATLAB keeps the parts of its cells and objects.
const HIDDEN: [&str; 2] = ["/#refs#", "/#subsystem#"];

type Links = BTreeMap<String, LinkTarget>;

enum Object {
    Group(Links),
    Dataset,
    /// A named type.
    Other,
    Unreadable(Error),
}

pub(super) struct Tree {
    root: u64,
    objects: HashMap<u64, Object>,
    /// For each listed path, its dataset's address.
    listed: Vec<Result<u64>>,
}

impl Tree {
    /// A group that has several paths is listed under its shortest, so a loop ends.
    pub(super) fn walk(file: &File) -> Result<(Tree, Vec<String>)> {
        let root = file.parsed().superblock().root_object_header_address()?;
        let mut tree = Tree { root, objects: HashMap::new(), listed: Vec::new() };
        let (mut waiting, mut met, mut spelled) = (VecDeque::from([(root, String::new())]), Vec::new(), 0);
        while let Some((address, path)) = waiting.pop_front() {
            let std::collections::hash_map::Entry::Vacant(place) = tree.objects.entry(address) else {
                continue;
            };
            let links = match place.insert(object(file, address).unwrap_or_else(Object::Unreadable)) {
                Object::Group(links) => links,
                Object::Unreadable(error) if address == root => return Err(error.clone()),
                _ => continue,
            };
            for (name, target) in links {
                let inner = format!("{path}/{name}");
                spelled += inner.len();
                if met.len() == MAX_LINKS || spelled > MAX_PATHS {
                    refuse!(
                        "it passes the limit of {MAX_LINKS} groups and datasets, or 16 MiB of their paths"
                    );
                }
                if HIDDEN.contains(&inner.as_str()) {
                    continue;
                }
                if let LinkTarget::Hard { address } = target {
                    waiting.push_back((*address, inner.clone()));
                }
                met.push((inner, address, path.len() + 1));
            }
        }
        met.sort();
        let mut paths = Vec::new();
        for (path, group, name) in met {
            let found = tree.follow(group, &path[name..], &mut 0).and_then(|found| {
                found.ok_or_else(|| Error::Input("it is a link to something that is not there".into()))
            });
            if !found.as_ref().is_ok_and(|found| !matches!(tree.objects.get(found), Some(Object::Dataset))) {
                tree.listed.push(found);
                paths.push(path);
            }
        }
        Ok((tree, paths))
    }

    /// The object at `path` from the group `at`.
    fn follow(&self, mut at: u64, path: &str, hops: &mut usize) -> Result<Option<u64>> {
        if path.starts_with('/') {
            at = self.root;
        }
        for name in path.split('/').filter(|name| !["", "."].contains(name)) {
            let Some(Object::Group(links)) = self.objects.get(&at) else { return Ok(None) };
            at = match links.get(name) {
                None => return Ok(None),
                Some(LinkTarget::Hard { address }) => *address,
                Some(LinkTarget::Soft { .. }) if *hops == MAX_HOPS => {
                    refuse!("it lies behind a loop of links, or more than {MAX_HOPS} of them")
                }
                Some(LinkTarget::Soft { path }) => {
                    *hops += 1;
                    let Some(found) = self.follow(at, path, hops)? else { return Ok(None) };
                    found
                }
                Some(LinkTarget::External { filename, path }) => {
                    refuse!("it links to {} in the file {}; name that file", quoted(path), quoted(filename))
                }
            };
            if let Some(Object::Unreadable(error)) = self.objects.get(&at) {
                return Err(error.clone());
            }
        }
        Ok(Some(at))
    }

    pub(super) fn address(&self, position: usize) -> Result<u64> {
        self.listed[position].clone()
    }

    /// The position of a listed path to the same dataset as this one.
    pub(super) fn find(&self, path: &str) -> Result<Option<usize>> {
        let found = self.follow(self.root, path, &mut 0)?;
        Ok(found.and_then(|found| self.listed.iter().position(|address| *address == Ok(found))))
    }

    pub(super) fn is_group(&self, path: &str) -> bool {
        let found = self.follow(self.root, path, &mut 0).ok().flatten();
        matches!(found.and_then(|found| self.objects.get(&found)), Some(Object::Group(_)))
    }
}

fn object(file: &File, address: u64) -> Result<Object> {
    let (offsets, lengths) = file.widths();
    let (storage, mut group) = (file.storage(), None::<Links>);
    for message in file.header(address)?.messages {
        match message {
            HdfMessage::DataLayout(_) => return Ok(Object::Dataset),
            HdfMessage::Link(link) => drop(group.get_or_insert_default().insert(link.name, link.target)),
            HdfMessage::SymbolTable(table) => {
                return old_links(file, table.btree_address, table.heap_address).map(Object::Group);
            }
            HdfMessage::LinkInfo(info) => {
                let links = group.get_or_insert_default();
                if file.is_undefined(info.fractal_heap_address) {
                    continue;
                }
                let heap =
                    FractalHeap::parse_at_storage(storage, info.fractal_heap_address, offsets, lengths)?;
                let index = BTreeV2Header::parse_at_storage(
                    storage,
                    info.btree_name_index_address,
                    offsets,
                    lengths,
                )?;
                check_count(index.total_records as usize)?;
                let mut blocks = Default::default();
                for record in
                    collect_btree_v2_records_storage(storage, &index, offsets, lengths, None, &[], None)?
                {
                    let BTreeV2Record::LinkNameHash { heap_id, .. } = record else { continue };
                    let bytes = heap.get_object_storage_cached_with_registry(
                        &heap_id,
                        storage,
                        offsets,
                        lengths,
                        &mut blocks,
                        None,
                    )?;
                    let link = link::parse(&mut Cursor::new(&bytes), offsets, lengths, bytes.len())?;
                    links.insert(link.name, link.target);
                }
            }
            _ => {}
        }
    }
    Ok(group.map_or(Object::Other, Object::Group))
}

fn check_count(links: usize) -> Result<()> {
    if links > MAX_LINKS {
        refuse!("the group passes the limit of {MAX_LINKS} members");
    }
    Ok(())
}

/// The members of a group in the older format: a tree of tables, whose names lie in a heap.
fn old_links(file: &File, tree: u64, heap: u64) -> Result<Links> {
    const SOFT_LINK: u32 = 2;
    let (offsets, lengths) = file.widths();
    let heap = LocalHeap::parse_at_storage(file.storage(), heap, offsets, lengths)?;
    let texts = file.read(heap.data_segment_address, heap.data_segment_size)?;
    let text = |at: u64| {
        let rest = texts.get(at as usize..).unwrap_or_default();
        match std::ffi::CStr::from_bytes_until_nul(&rest[..rest.len().min(4096)]) {
            Ok(text) => Ok(text.to_string_lossy().into_owned()),
            Err(_) => refuse!("damaged: the name of a group's member does not end"),
        }
    };
    let mut links = Links::new();
    for (_, table) in
        collect_btree_v1_leaves_storage(file.storage(), tree, offsets, lengths, None, &[], None)?
    {
        for entry in SymbolTableNode::parse(&mut file.cursor(table)?, offsets, lengths)?.entries {
            let [a, b, c, d, ..] = entry.scratch;
            let target = match entry.cache_type {
                SOFT_LINK => LinkTarget::Soft { path: text(u32::from_le_bytes([a, b, c, d]).into())? },
                _ => LinkTarget::Hard { address: entry.object_header_address },
            };
            if links.insert(text(entry.link_name_offset)?, target).is_some() {
                refuse!("damaged: two members of a group have the same name");
            }
            check_count(links.len())?;
        }
    }
    Ok(links)
}

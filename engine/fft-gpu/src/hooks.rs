//! The caller's own first and last stage of a transform, as C text.

/// Where a transform's elements come from, and where its results go.
///
/// The transform is always forward, and leaves the signs of zeros open. `text` may use the [`prelude`](crate::prelude)
/// and `LENGTH`, the shape's length. It defines these, which are inlined:
///
/// ```c
/// INLINE cx load(const Args* a, u64 line, int index);
/// INLINE void store(const Args* a, u64 line, int index, cx z);
/// ```
///
/// In place of `load` it may say `#define LOADS_COLUMNS`, and fill `z[i]` with element `first + i * step` for each
/// `i` below `count`. Both `step` and `count` are constants, and `count` is at most 32:
///
/// ```c
/// INLINE void load_column(const Args* a, u64 line, int first, int step, int count, cx* z);
/// ```
///
/// An element may be loaded more than once. A line is wholly loaded before any of it is stored.
#[derive(Clone, Debug, Default)]
pub struct Hooks {
    /// C declarations of pointers and 8-byte numbers, such as `GLOBAL const cx* from`, which become fields of `Args`.
    pub parameters: Vec<String>,
    /// The functions.
    pub text: String,
    /// Whether elements are pairs of real samples. The results are then channels 0 to `LENGTH`, both included.
    pub real: bool,
    /// Whether neighbouring lines are neighbours in memory, as along a strided axis. This changes only the speed.
    pub interleaved: bool,
    /// Sums that take the place of `store`.
    pub sums: Option<Sums>,
}

/// Sums over many transforms, which stay in registers.
///
/// *Bundle* b is the `members` lines from `b * members` on. A *run* is one or more bundles, whose results are added
/// in turn. Each channel of a run has `planes` sums, and a [place](crate::Transform::places). The text defines:
///
/// ```c
/// typedef struct { u32 turns; /* and whatever else it needs */ } Run;
/// INLINE Run open_run(const Args* a, u32 number);
/// INLINE u64 next_bundle(const Args* a, Run* run);  // called `turns` times
/// INLINE void begin(const Args* a, const Run* run, int place, real* sums);
/// INLINE void add(const Args* a, const Run* run, const cx* members, real* sums);
/// INLINE void end(const Args* a, const Run* run, int place, const real* sums);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sums {
    /// 1 or 2.
    pub members: usize,
    /// At least 1.
    pub planes: usize,
}

/// A transform from one array to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Of complex numbers.
    Forward,
    /// Of complex numbers, unscaled.
    Inverse,
    /// Forward, of real numbers that are twice as many as the shape's length.
    Real,
}

impl Hooks {
    /// Those of the middle axis of a dense array, outer x length x `inner`, whose arguments are `from` and `to`.
    ///
    /// The results are canonical. Except for [`Kind::Real`], the two buffers may be the same.
    pub fn plain(inner: usize, kind: Kind) -> Hooks {
        let (inverse, real) = (u8::from(kind == Kind::Inverse), kind == Kind::Real);
        let constants = format!("#define INNER {inner}UL\n#define INVERSE {inverse}\n");
        Hooks {
            parameters: vec!["GLOBAL const cx* from".into(), "GLOBAL cx* to".into()],
            text: constants + include_str!("c/plain.h"),
            real,
            interleaved: inner > 1,
            sums: None,
        }
    }
}

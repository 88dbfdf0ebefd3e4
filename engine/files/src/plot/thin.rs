//! A line of any length goes in; few enough of its points to draw come out, its extremes among them.

/// A line is cut into about this many parts, which is more than a plot has pixels across.
const PARTS: usize = 1000;

/// A point, and the number of gaps before it. Neighbours with equal numbers are joined.
#[derive(Clone, Copy)]
struct Vertex {
    index: usize,
    gaps: usize,
    x: f64,
    y: f64,
}

/// The unbroken runs of the points that are `shown`. `share` says how far across the plot an x lies, from 0 to 1.
pub(super) fn runs(
    points: &[(f64, f64)],
    shown: impl Fn((f64, f64)) -> bool,
    share: impl Fn(f64) -> f64,
) -> Vec<Vec<(f64, f64)>> {
    // A line that only goes right is cut by x, which keeps its look. Any other is cut by count.
    let by_x = points.iter().filter(|&&point| shown(point)).is_sorted_by_key(|point| point.0);
    let part = |index: usize, x: f64| {
        if by_x { (share(x).clamp(0.0, 1.0) * PARTS as f64) as usize } else { index * PARTS / points.len() }
    };
    // Of each part: the first, the last, and the extremes of x and y.
    let (mut parts, mut gaps) = (vec![None::<[Vertex; 6]>; PARTS + 1], 0);
    for (index, &(x, y)) in points.iter().enumerate() {
        if !shown((x, y)) {
            gaps += 1;
            continue;
        }
        let vertex = Vertex { index, gaps, x, y };
        let [_, last, left, right, bottom, top] = parts[part(index, x)].get_or_insert([vertex; 6]);
        let beaten = [true, x < left.x, x > right.x, y < bottom.y, y > top.y];
        for (kept, _) in
            [last, left, right, bottom, top].into_iter().zip(beaten).filter(|(_, beaten)| *beaten)
        {
            *kept = vertex;
        }
    }
    let mut kept: Vec<Vertex> = parts.into_iter().flatten().flatten().collect();
    kept.sort_by_key(|vertex| vertex.index);
    kept.dedup_by_key(|vertex| vertex.index);
    kept.chunk_by(|a, b| a.gaps == b.gaps)
        .map(|run| run.iter().map(|vertex| (vertex.x, vertex.y)).collect())
        .collect()
}

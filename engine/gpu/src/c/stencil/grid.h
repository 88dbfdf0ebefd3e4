// Cells, their coordinates, the edges of the grid, and the state that one launch leaves for the next.

typedef struct { Coord z, y, x; } At;

INLINE At moved(At at, Coord dz, Coord dy, Coord dx) {
  at.z += dz, at.y += dy, at.x += dx;
  return at;
}

// The number of a cell in C order. Of an offset, it is the distance between two.
INLINE Coord number_of(const Args* a, Unsigned z, Unsigned y, Unsigned x) {
  return (Coord)((RANK > 2 ? z * a->plane : 0) + (RANK > 1 ? y * a->columns : 0) + x);
}

// `isofold_graph::stencil::Edge`. An open edge leaves a coordinate as it is.
enum { OPEN, NEAREST, WRAP, REFLECT, MIRROR };

OUTLINE Coord locate_far(Coord at, Coord len, int edge) {
  const Coord period = edge == WRAP ? len : edge == REFLECT ? 2 * len : 2 * len - 2;
  if (period == 0) return 0;
  const Coord rest = at % period, ahead = rest < 0 ? rest + period : rest;
  return ahead < len ? ahead : period - ahead - (edge == REFLECT);
}

INLINE Coord locate_beyond(Coord at, Coord len, int edge, bool below) {
  if (edge == OPEN) return at;
  if (edge == NEAREST) return below ? 0 : len - 1;
  if (edge == WRAP) return below ? at + len : at - len;
  return below ? -at - (edge == REFLECT) : 2 * len - 1 - at - (edge == MIRROR);
}

// The coordinate that stands for `at`, on an axis with these two edges.
INLINE Coord locate(Coord at, Coord len, int low, int high) {
  const Coord near = at < 0 ? locate_beyond(at, len, low, true) : at < len ? at : locate_beyond(at, len, high, false);
  const int edge = at < 0 ? low : high;
  return edge > NEAREST && (near < 0 || near >= len) ? locate_far(at, len, edge) : near;
}

#define LOCATE_Z(z) locate(z, a->planes, Z_LOW, Z_HIGH)
#define LOCATE_Y(y) locate(y, a->rows, Y_LOW, Y_HIGH)
#define LOCATE_X(x) locate(x, a->columns, X_LOW, X_HIGH)

// An element of a grid buffer. One outside it lies beyond an open edge, and is not used.
#define GUARDED(buffer, element) ((Unsigned)(element) < (Unsigned)a->elements ? a->buffer[element] : 0)

// Launches take turns to go backwards, so that each starts on what the last one left in the cache.
INLINE u32 in_turn(const Args* a, u32 number, u32 count) { return a->backwards ? count - 1 - number : number; }

// The verdict, the finishes that counted, the words recorded, and then the scalars.
typedef struct { u64 words[3 + SCALARS]; } State;
enum { VERDICT, FINISHED, RECORDED, FIRST_SCALAR };
enum { GO_ON, FAULT = 3 };

// A batch's first launches have it as arguments, so nothing is uploaded.
INLINE State first_state(const Args* a) {
  State state = {{GO_ON, 0, 0, FIRST_SCALARS}};
  if (a->state_in >= 0) EACH(i, 3 + SCALARS) state.words[i] = a->scratch[a->state_in + i];
  return state;
}

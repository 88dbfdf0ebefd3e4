    // A lane's elements lie column by column, so that each stage reads along them.
    enum { NEXT_COUNT = LEG / NEXT_RADIX, NEXT_ROWS = ROWS * RADIX };
    const Seat next = seat_among(WIDTH, NEXT_ACROSS);
    cx y[READS];
    EACH(round, ROUNDS) EACH(part, PARTS) {
      if (!FRESH || round > 0 || part > 0) BARRIER();
      EACH(turn, TURNS) if (takes(seat.rank, turn, TEAM, COUNT)) {
        const u32 b = seat.rank + turn * TEAM;
        const int first = seat.team * LANE_PITCH + b / ROWS * COLUMN_PITCH + b % ROWS;
        EACH(k, RADIX) {
          const int to = first + k * ROWS;
          if (IN_ROUND(to, round)) tile[to - round * CELLS] = CELL_OF(x[turn * RADIX + k], part);
        }
      }
      BARRIER();
      EACH(e, READS) {
        const u32 b = taken(next.rank, e / NEXT_RADIX, TEAM, NEXT_COUNT);
        int from = next.team * LANE_PITCH + b / NEXT_ROWS * COLUMN_PITCH + b % NEXT_ROWS;
        from += e % NEXT_RADIX * (COLUMNS / NEXT_RADIX * COLUMN_PITCH);
#if GATHERS
        if (COLUMNS == 1) from = gathered_from(e, row, LANE_PITCH);
#endif
        if (IN_ROUND(from, round)) SET_PART(y[e], part, tile[from - round * CELLS]);
      }
    }
    EACH(e, READS) x[e] = y[e];

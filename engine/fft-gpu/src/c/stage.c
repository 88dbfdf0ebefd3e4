    // Butterfly b is column b / ROWS of row b % ROWS, and its output k joins row b % ROWS + k ROWS.
    enum { COUNT = LEG / RADIX, COLUMNS = COUNT / ROWS, TURNS = (COUNT + TEAM - 1) / TEAM };
    const Seat seat = seat_among(WIDTH, ACROSS);
    EACH(turn, TURNS) {
      cx* z = x + turn * RADIX;
      BUTTERFLY(z);
      GLOBAL const cx* column = factors + FACTORS_AT + (u32)taken(seat.rank, turn, TEAM, COUNT) / ROWS;
      EACH(k, RADIX) if (COLUMNS > 1 && k > 0) z[k] = times(z[k], column[k * COLUMNS]);
    }

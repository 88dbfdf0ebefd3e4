//! What an isofold kernel means: tracer, parser, planner and tape.

"""Topic models: arrays in, arrays out, with no Ray and no I/O."""

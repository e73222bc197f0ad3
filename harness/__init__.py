"""What the tests and the benchmarks share: brokers, processes, jobs and rounds to run the product on."""

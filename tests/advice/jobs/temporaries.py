"""One expression briefly needs three times the memory of its operand."""

import time

import numpy

values = numpy.ones(5 << 20, dtype=numpy.int64)
time.sleep(2)
print(numpy.dot(values + 1, values - 1))
time.sleep(1)

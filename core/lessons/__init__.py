"""The guided lessons. Each answer is worked out from the controls that its step sets."""

from . import borrowing, polynomial, rates, sparsity

LESSONS = {
    "polynomial": polynomial.LESSON,
    "rates": rates.LESSON,
    "sparsity": sparsity.LESSON,
    "borrowing": borrowing.LESSON,
}

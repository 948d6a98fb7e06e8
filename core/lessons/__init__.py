"""The guided lessons that the Home page offers, one per module. ``steps`` says what a lesson is made of.

No answer is stored: each is computed from the controls that its step sets, so it agrees with the page below it.
"""

from . import borrowing, polynomial, prompt, rates, sparsity

LESSONS = {
    "polynomial": polynomial.LESSON,
    "rates": rates.LESSON,
    "sparsity": sparsity.LESSON,
    "borrowing": borrowing.LESSON,
    "prompt": prompt.LESSON,
}

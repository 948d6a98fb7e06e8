"""Opening up a fitted transformer: its attention, what moves its predictions, and the clusters in its embeddings.

Start at ``inspected``, the interface that ``idat`` and ``pretrained`` implement, and ``members``, which finds those in
a model. ``attention``, ``effects`` and ``clusters`` serve both. ``borrowing`` and ``twins`` are about IDAT's
inter-sample attention. ``prompt`` and ``visit_weights`` have the pretrained IDAT's weights on subjects and on visits.
``coefficients`` fits a functional linear model beside the transformer, whose β(t) has a sign.
"""

"""What the scheduler and the estimator agree on: questions, answers, and Karmada's feature gates."""

#: Of the stream, as `Report.revision` gives it. Release 0.1.0 sends 0.
REVISION = 2

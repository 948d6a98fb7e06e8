"""What the IDAT paper reports. Its simulations differ from ours, so we do not aim to match its errors."""

from dataclasses import dataclass

SOURCE = "Table 3 in the appendix of the IDAT paper: MSE at 20% observed"
CASES = ("I", "II", "III", "I*", "II*", "III*")
"""The paper's simulated cases. A star marks a case with noise."""


@dataclass(frozen=True)
class PaperRow:
    """One method in the paper's table."""

    label: str
    """The paper's name for it."""
    errors: tuple[float, ...]
    """The method's MSE in each of ``CASES``."""


# The keys are the methods' names in IDAT Lab's registry.
TABLE_3 = {
    "linear": PaperRow("LR", (0.0153, 0.0108, 0.0187, 0.0075, 0.0069, 0.0766)),
    "pace-linear": PaperRow("FLR", (0.0589, 0.0039, 0.0316, 0.0532, 0.0066, 0.1341)),
    "pace-nn": PaperRow("FPCA+NN", (0.0406, 0.0336, 0.0176, 0.0561, 0.0272, 0.1826)),
    "tabnet": PaperRow("TabNet", (0.0477, 0.0107, 0.0316, 0.0433, 0.0080, 0.0659)),
    "saint": PaperRow("SAINT", (0.0745, 0.0109, 0.2591, 0.0731, 0.0108, 0.2583)),
    "ft-transformer": PaperRow("FT-Transformer", (0.0116, 0.0036, 0.0248, 0.0136, 0.0037, 0.0596)),
    "autoint": PaperRow("AutoInt", (0.0168, 0.0046, 0.0295, 0.0124, 0.0049, 0.0666)),
    "tabpfn": PaperRow("TabPFN", (0.0083, 0.0021, 0.0029, 0.0067, 0.0017, 0.0305)),
    "vt-nn": PaperRow("VT+NN", (0.0116, 0.0168, 0.0183, 0.1767, 0.0757, 0.0311)),
    "sand-nn": PaperRow("SAND+NN", (0.0103, 0.0104, 0.0114, 0.1979, 0.0856, 0.0308)),
    "mlp": PaperRow("MLP", (0.0138, 0.0031, 0.0174, 0.0128, 0.0029, 0.0393)),
    "resnet": PaperRow("ResNet", (0.0128, 0.0025, 0.0206, 0.0147, 0.0030, 0.0434)),
    "adafnn": PaperRow("AdaFNN", (0.0127, 0.0171, 0.0032, 0.0091, 0.0065, 0.0317)),
    "node": PaperRow("NODE", (0.0126, 0.0034, 0.0060, 0.0111, 0.0035, 0.0397)),
    "catboost": PaperRow("CatBoost", (0.0113, 0.0041, 0.0123, 0.0102, 0.0029, 0.0405)),
    "xgboost": PaperRow("XGBoost", (0.0180, 0.0060, 0.0287, 0.0186, 0.0030, 0.0525)),
    "lightgbm": PaperRow("LightGBM", (0.0189, 0.0070, 0.0178, 0.0152, 0.0079, 0.0404)),
    "autogluon": PaperRow("AutoGluon", (0.0116, 0.0031, 0.0131, 0.0074, 0.0022, 0.0357)),
    "xrfm": PaperRow("xRFM", (0.0080, 0.0025, 0.0128, 0.0100, 0.0046, 0.0342)),
    "idat": PaperRow("IDAT", (0.0063, 0.0008, 0.0019, 0.0070, 0.0015, 0.0139)),
    "idat-time-only": PaperRow("IDAT w/o A_I", (0.0077, 0.0018, 0.0020, 0.0069, 0.0007, 0.0207)),
}
BASELINES = [name for name in TABLE_3 if not name.startswith("idat")]

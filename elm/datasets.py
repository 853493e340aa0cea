"""The bundled data sets. ``data/README.md`` gives their sources and licences."""

import gzip
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd

from elm._paths import DATA

#: Each bundled set's name, and what the book calls it.
TITLES = {
    "mnist": "MNIST",
    "wisconsin": "Wisconsin",
    "wdbc": "WDBC",
    "fertility": "Fertility",
    "seeds": "Seeds",
    "bupa": "BUPA",
    "segment": "Segment",
    "toy": "Toy (stand-in)",
}
#: Further UCI classification sets, and a short title for each.
MANY_SETS: dict[str, str] = {
    "australian": "Australian credit",
    "balance": "Balance scale",
    "bands": "Cylinder bands",
    "contraceptive": "Contraceptive",
    "dermatology": "Dermatology",
    "haberman": "Haberman",
    "hayes-roth": "Hayes-Roth",
    "heart": "Heart",
    "ionosphere": "Ionosphere",
    "iris": "Iris",
    "letter": "Letters",
    "magic": "MAGIC telescope",
    "mammographic": "Mammographic",
    "movement_libras": "Libras movement",
    "newthyroid": "New thyroid",
    "optdigits": "Optical digits",
    "page-blocks": "Page blocks",
    "penbased": "Pen digits",
    "sonar": "Sonar",
    "spambase": "Spambase",
    "spectfheart": "SPECTF heart",
    "tae": "Teaching assistants",
    "vehicle": "Vehicle",
    "vowel": "Vowel",
    "wine": "Wine",
}
MNIST_TRAIN = 60_000
#: The tutorial's own data. It has no licence, so it is not bundled.
TOY_URL = (
    "https://raw.githubusercontent.com/pbharrin/machinelearninginaction/"
    "6d71774805b945016a57df97c2f59d8cf2b4b1fd/Ch05/testSet.txt"
)
TOY_SHA256 = "b5ea1d28596a36a05d1a63b54fcd5b843e22a5c68ff04ce1f35e2c4495bef466"


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of examples, unscaled.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
        The labels, as numbers or text.
    feature_names : tuple of str
    name, target_name : str
    notes : tuple of str
        What was dropped or encoded while reading, and why.
    groups : ndarray of shape (n_samples,), or None
        Whose each row is, if several may come from one subject.
    """

    X: np.ndarray = field(repr=False)
    y: np.ndarray = field(repr=False)
    feature_names: tuple[str, ...] = field(repr=False)
    name: str = ""
    target_name: str = "class"
    notes: tuple[str, ...] = ()
    groups: np.ndarray | None = field(default=None, repr=False)


def load_dataset(name: str) -> Dataset:
    """Load a bundled data set, after checking it against its checksum.

    Parameters
    ----------
    name : str
        One of mnist, wisconsin, wdbc, fertility, seeds, bupa, segment, toy,
        or a further UCI set from ``elm.datasets.MANY_SETS``, such as iris.
        MNIST has 70,000 rows of 784 grey levels from 0 to 255, of which the
        first 60,000 are the official training set. ``toy`` is a synthetic
        stand-in for the tutorial's file.

    Returns
    -------
    Dataset
        With ``X`` as float64, unscaled.
    """
    known = TITLES | MANY_SETS
    if name not in known:
        raise ValueError(f"No data set {name!r}; choose from {', '.join(known)}.")
    if name == "mnist":
        pixels, y = mnist_bytes()
        names = tuple(f"pixel_{row}_{col}" for row in range(28) for col in range(28))
        return Dataset(pixels.astype(float), y, names, name, "digit")
    path = _verified(f"uci/{name}.csv.gz" if name in MANY_SETS else f"{name}.csv")
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    *features, target = table.columns
    X = np.array(table[features], dtype=float, order="C")
    y = np.array([int(label) if label.isdigit() else label for label in table[target]])
    return Dataset(X, y, tuple(features), name, target)


def download_toy() -> Dataset:
    """Fetch the tutorial's own ``testSet.txt``, and check it against its checksum."""
    remedy = "Fetch it by hand and give its path as data_file."
    try:
        with urlopen(TOY_URL, timeout=30) as response:
            content = response.read()
    except OSError as error:
        raise OSError(f"Could not download {TOY_URL} ({error}). {remedy}") from None
    if hashlib.sha256(content).hexdigest() != TOY_SHA256:
        raise ValueError(f"{TOY_URL} arrived with the wrong checksum. {remedy}")
    A = np.loadtxt(content.decode().splitlines())
    return Dataset(A[:, :2], A[:, 2].astype(int), ("x1", "x2"), "testSet.txt", "label")


def average_blocks(X: np.ndarray) -> np.ndarray:
    """Average 28 x 28 images over 2 x 2 blocks: 784 columns become 196."""
    pixels = X.reshape(-1, 14, 2, 14, 2)
    quarters = (pixels[:, :, i, :, j] / np.float32(4) for i, j in np.ndindex(2, 2))
    return np.reshape(sum(quarters), (-1, 196))


def mnist_bytes() -> tuple[np.ndarray, np.ndarray]:
    """MNIST's pixels as bytes, in an eighth of the memory, and its labels."""

    def both_parts(kind: str, header: int) -> np.ndarray:
        files = (_verified(f"mnist/{p}-{kind}-ubyte.gz") for p in ("train", "t10k"))
        content = b"".join(gzip.decompress(f.read_bytes())[header:] for f in files)
        return np.frombuffer(content, np.uint8)

    pixels = both_parts("images-idx3", 16).reshape(-1, 784)
    return pixels, both_parts("labels-idx1", 8).astype(int)


def _verified(file: str) -> Path:
    remedy = "Restore it with `git restore data` in a clone, or reinstall elm-book."
    try:
        sums = (DATA / "SHA256SUMS").read_text().splitlines()
        content = (DATA / file).read_bytes()
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{error.filename} is missing. {remedy}") from None
    if f"{hashlib.sha256(content).hexdigest()}  {file}" not in sums:
        raise ValueError(f"{DATA / file} is damaged: its checksum is wrong. {remedy}")
    return DATA / file

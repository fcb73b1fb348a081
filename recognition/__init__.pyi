from .ceiling import ceiling_by_snr as ceiling_by_snr
from .classification import Classification as Classification
from .classification import classify as classify
from .evaluation import evaluate as evaluate
from .model import Recognizer as Recognizer
from .settings import RECOGNIZERS as RECOGNIZERS
from .settings import RecognizerSettings as RecognizerSettings
from .training import train as train

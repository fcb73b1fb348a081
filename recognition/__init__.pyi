from .settings import RecognizerSettings as RecognizerSettings

"""Teaching by question and answer. The page and the benchmark both drive a `Session`."""

from spacy_crup.workflow.teach.session import AlreadyAnswered, Question, Session
from spacy_crup.workflow.teach.trainee import Trainee

__all__ = ["AlreadyAnswered", "Question", "Session", "Trainee"]

"""Teaching by question and answer. The page and the benchmark both drive a `Session`."""

from spacy_crup.workflow.teach.lesson import Lesson
from spacy_crup.workflow.teach.notebook import Notebook
from spacy_crup.workflow.teach.session import AlreadyAnswered, Question, Session
from spacy_crup.workflow.teach.trainee import Trainee

__all__ = ["AlreadyAnswered", "Lesson", "Notebook", "Question", "Session", "Trainee"]

import pytest

from specinference.api.errors import InputError
from specinference.bench.prompts import read_prompts


class Files:
    """Saves content under a name that says nothing about it, and reads it back."""

    def __init__(self, folder):
        self.path = folder / "prompts.dat"

    def save(self, content):
        self.path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.path

    def read(self, content, column=None, multi_turn=False):
        with read_prompts(self.save(content), column=column, multi_turn=multi_turn) as reader:
            return list(reader), reader

    def texts(self, content, column=None):
        return [prompt.text for prompt in self.read(content, column)[0]]

    def requests(self, content, column=None, multi_turn=False):
        prompts, _ = self.read(content, column, multi_turn)
        return [(prompt.messages, prompt.max_tokens, prompt.extra_body) for prompt in prompts]

    def notes(self, content, column=None, multi_turn=False):
        return self.read(content, column, multi_turn)[1].notes

    def refusal(self, content, column=None):
        with pytest.raises(InputError) as caught:
            self.read(content, column)
        return str(caught.value).removeprefix(str(self.path)).lstrip(",: ")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("prompts"))

import pytest

from softassay import InputError
from softassay.cli.options import settings_from
from softassay.recipe.recipe import Recipe


def settings(**given):
    return settings_from({"reading": {"day_first": None, "month_first": None}, **given})


@pytest.mark.parametrize(
    "entries", [["FeO=9:", "FeO=:11"], ["FeO=:11", "FeO=9:"], ["FeO＝9：11"], ["FeO=9:11"] * 2]
)
def test_both_ends_of_a_spec_arrive(entries):
    assert Recipe(**settings(spec=entries)).spec == {"FeO": (9, 11)}


def test_a_recipe_takes_the_signs_of_a_chinese_keyboard():
    recipe = Recipe(spec={"FeO": "８：12"}, hit=["FeO＝0.5"])
    assert (recipe.spec, recipe.hit) == ({"FeO": (8, 12)}, {"FeO": (0.5,)})


@pytest.mark.parametrize("given", [{"limits": ["a=1:5", "a=:4"]}, {"delay": ["a=2h", "a=3h"]}])
def test_two_values_for_one_name_are_refused(given):
    with pytest.raises(InputError, match="given twice for “a”"):
        settings(**given)

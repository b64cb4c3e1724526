"""The pictures of reviewed defects, for training a classifier."""

from collections.abc import Iterator

from weftscan.drivers.images import encode_image
from weftscan.service.classify.crops import crop_of
from weftscan.service.classify.names import DEFECT_FREE, folder_of, names_a_defect
from weftscan.service.storage.class_list import ClassList
from weftscan.service.storage.store import Store, storable


def reviewed_crops(store: Store, style: str = "") -> Iterator[tuple[str, bytes]]:
    """The path and the PNG of each reviewed defect's crop, in the folders that `classes train` reads.

    A defect that was confirmed without being given a class teaches nothing, and is left out.
    """
    query = """SELECT roll, defects.number FROM defects INDEXED BY defects_reviewed JOIN rolls ON id = roll
        WHERE review IS NOT NULL AND ? IN ('', style) AND source != 'cut'"""
    classes = ClassList(store.db)
    for roll_id, number in store.db.execute(query, (storable(style),)).fetchall():
        if picture := store.picture(roll_id, number):
            entry = store.entry(roll_id, number)
            if entry.review == "dismissed" or names_a_defect(entry.name):
                folder = folder_of(DEFECT_FREE if entry.review == "dismissed" else classes.spelling(entry.name))
                yield f"{folder}/{roll_id}-{number}.png", encode_image(crop_of(picture, entry.box))

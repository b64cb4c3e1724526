from weftscan.service.grading.pieces import find_pieces
from weftscan.service.storage.review import review


def test_a_seam_splits_the_roll_and_a_running_defect_with_it(loom, store):
    seam = loom.defect(1, 12_490, x=50, width=1500, lines=20, name="seam")
    roll_id = loom.roll(store, seam, loom.defect(2, 12_100, lines=2000, name="warp line"), loom.defect(3, 19_000))
    pieces = [
        (piece.line, piece.end_line, piece.grade.points, piece.grade.verdict)
        for piece in find_pieces(store.roll(roll_id))
    ]
    assert pieces == [(0, 12_500, 4, "pass"), (12_500, 20_000, 9, "fail")]
    review(store, roll_id, 1, "dismissed")
    assert find_pieces(store.roll(roll_id)) == []

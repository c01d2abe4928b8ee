import rsdb


def test_loans_follow_from_their_seed():
    assert rsdb.datasets.loans(50, 1).equals(rsdb.datasets.loans(50, 1))
    assert not rsdb.datasets.loans(50, 1).equals(rsdb.datasets.loans(50, 2))
    assert rsdb.datasets.loans(2, first_id=7)["id"].to_pylist() == [7, 8]
    assert len(rsdb.datasets.loans(0)) == 0


def test_loans_have_gaps_and_fill_all_three_regions(db):
    loans = rsdb.datasets.loans(1000)
    db.load("loans", loans)
    model = db.create_model("loans", "defaulted", thresholds=rsdb.Thresholds(0.8, 0.2))
    assert loans["income"].null_count > 0
    assert min(model.summary().fetchall()[1][2:5]) > 30

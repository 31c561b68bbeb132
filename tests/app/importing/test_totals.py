"""What the order of rows without a time is taken to mean."""

from wherenext.app.importing.dataset import read_dataset


def history_of(tmp_path, header, *files):
    paths = [tmp_path / f"{number}.csv" for number in range(len(files))]
    for path, rows in zip(paths, files, strict=True):
        path.write_text("\n".join([header, *rows]))
    return read_dataset([paths])[0].history(0).pois.tolist()


def test_a_log_keeps_its_order(tmp_path):
    assert history_of(tmp_path, "user_id,poi_id", [f"u,p{n}" for n in range(40)]) == [*range(40)]


def test_totals_keep_the_order_of_their_files_but_not_of_their_rows(tmp_path):
    older, newer = ([f"u,p{n},2" for n in range(start, start + 20)] for start in (0, 20))
    history = history_of(tmp_path, "user_id,poi_id,visits", older, newer)
    assert sorted(history[:20]) == [*range(20)] != history[:20]
    assert sorted(history[20:]) == [*range(20, 40)]

"""What every kind of storage must do. Subclasses supply an empty `storage`."""

import random
import time


class StorageContract:
    def test_files_are_written_replaced_listed_and_deleted(self, storage):
        assert not storage.exists("a") and storage.files("a") == []
        for name in ("a/x y%20.gz", "a/job=é/.z", "ab"):
            storage.write(name, b"old")
            storage.write(name, name.encode() + b"\0\xff")
        assert storage.files("a") == ["a/job=é/.z", "a/x y%20.gz"]
        assert storage.files("ab") == ["ab"]
        assert storage.read("a/x y%20.gz") == b"a/x y%20.gz\0\xff"
        storage.delete("a")
        storage.delete("a")
        assert storage.files("a") == [] and storage.exists("ab")

    def test_a_listing_has_sizes_and_times_and_a_file_can_be_read_in_part(self, storage):
        storage.write("a/b.gz", b"0123456789")
        (entry,) = storage.entries("")
        assert (entry.name, entry.size) == ("a/b.gz", 10) and storage.entries("a/b.gz") == [entry]
        assert abs(entry.modified / 1e9 - time.time()) < 600
        with storage.open("a/b.gz") as file:
            assert (file.size(), file.read_at(3, 6), file.read_at(5, 8)) == (10, b"678", b"89")

    def test_a_large_part_of_a_file_is_read_exactly(self, storage):
        content = random.Random(0).randbytes(300_000)
        storage.write("large", content)
        with storage.open("large") as file:
            assert file.read_at(200_000, 7) == content[7:200_007]
            assert file.read_at(200_000, 150_000) == content[150_000:]

    def test_a_folder_moves_whole(self, storage):
        storage.write("staged/table/part/1", b"1")
        storage.move("staged/table", "new/place")
        assert storage.files("new") == ["new/place/part/1"] and storage.files("staged") == []


class CopyingStorageContract(StorageContract):
    def test_a_move_that_was_cut_off_is_finished(self, storage):
        for name in ("staged/2", "staged/3", "table/1", "table/2"):
            storage.write(name, name[-1].encode())
        storage.move("staged", "table")
        assert [storage.read(name) for name in storage.files("table")] == [b"1", b"2", b"3"]
        assert storage.files("staged") == []

"""The app: it turns what people do into records."""

from schemas.models.com.example.bookclub import club, membership, reading

from atcontract.generated.models.com.atproto.repo import strong_ref


def found(name: str, invited: list[str]) -> club.Record:
    return club.Record(name=name.strip(), invited=sorted(set(invited)))


def join(club_uri: str, club_cid: str) -> membership.Record:
    return membership.Record(club=strong_ref.Main(uri=club_uri, cid=club_cid))


def read(isbn: str, page: int = 1) -> reading.Record:
    return reading.Record(book=f"urn:isbn:{isbn.replace('-', '')}", page=page)

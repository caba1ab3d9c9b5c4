"""`edgelife dead-letters`: the records that services could not use."""

from typing import Annotated

import typer

from edgelife.errors import UserError
from edgelife_cli.options import PlantFile
from edgelife_cli.terminal import printable

app = typer.Typer()


@app.command("dead-letters")
def dead_letters(
    plant_file: PlantFile,
    resend: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Put this one back on its topic, or `all`; repeatable."),
    ] = None,
) -> None:
    """List the records that were set aside, or resend them once the cause is mended."""
    import asyncio

    from edgelife.host.dead_letters import letter_id, read_letters, resend_letters
    from edgelife.host.link import link_to
    from edgelife.plant import load_plant

    async def main() -> None:
        async with link_to(load_plant(plant_file)) as link:
            if not resend:
                print("id\tstage\ttopic\tmachine\tbytes\treason")
                async for each in read_letters(link):
                    cells = (each.stage, each.topic, each.machine, len(each.payload), each.reason)
                    print(letter_id(each), *(printable(str(cell)) for cell in cells), sep="\t")
                return
            sent, unreadable = await resend_letters(link, None if "all" in resend else set(resend))
            if not sent and not unreadable:
                raise UserError("there is no such dead letter; list them without --resend")
            left = f"; {unreadable} are still unreadable" if unreadable else ""
            print(f"resent {sent}{left}")

    asyncio.run(main())

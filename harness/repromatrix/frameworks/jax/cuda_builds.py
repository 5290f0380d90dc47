"""Choose the GPU build, the base image and the source of the libraries for a CUDA cell."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.cuda.gpus import Gpu
from repromatrix.frameworks.jax import facts as table
from repromatrix.frameworks.jax.facts import Build, Image

_PLUGIN_LISTS_WHEELS = Version("0.4.30")


@dataclass(frozen=True)
class NoRecipe:
    reason: str
    exists: bool
    """Whether the combination may exist, though we cannot make it."""


@dataclass(frozen=True)
class CudaRecipe:
    cuda: str
    build: Build | None
    """None for a cell with no jax, or with one newer than the table."""
    image: Image | None
    """None where the libraries come from wheels."""
    notes: tuple[str, ...] = ()

    @property
    def major(self) -> int:
        return Version(self.cuda).major

    @property
    def libraries(self) -> str:
        return "image" if self.image else "wheels"

    @property
    def base_tag(self) -> str:
        return self.image.tag if self.image else table.majors()[self.major].bare_tag

    @property
    def in_archive(self) -> bool:
        return bool(self.build and self.build.tag)

    def jaxlib_pin(self, jaxlib: Version) -> str:
        local = f"+{self.build.tag}" if self.build and self.build.tag else ""
        return f"jaxlib=={jaxlib.public}{local}"

    def requirements(self, jax: Version, jaxlib: Version) -> list[str]:
        """What makes jax use the GPU, beside `jaxlib_pin`."""
        if self.build is None:
            return [f"jax[cuda{self.major}]=={jax}"]
        from_wheels = self.image is None
        found = [f"jax[{self.build.extra}]=={jax}"] if from_wheels and self.build.extra else []
        if not self.build.tag:
            extra = "[with-cuda]" if from_wheels and not self.build.extra else ""
            found.append(f"jax-cuda{self.major}-plugin{extra}=={jaxlib.public}")
        return found

    @property
    def toolkit(self) -> str | None:
        """NVIDIA's metapackage, which holds the wheels to one minor version of CUDA."""
        if self.image or "." not in self.cuda:
            return None
        # Not nvcc: jax needs a newer ptxas than its oldest CUDA has.
        parts = "cublas,cudart,cufft,cupti,cusolver,cusparse" + ",nvjitlink" * (self.major > 11)
        return f"cuda-toolkit[{parts}]=={self.cuda}.*"


def choose_recipe(
    jax: Version | None, cuda: str, libraries: str, gpus: Sequence[Gpu], *, archive: bool
) -> CudaRecipe | NoRecipe:
    """The best recipe that some GPU here can run; failing that, the best."""
    recipes = _recipes(jax, cuda, libraries)
    if isinstance(recipes, NoRecipe):
        return recipes
    return min(
        recipes,
        key=lambda recipe: (
            recipe.in_archive and not archive,
            all(why_unfit(recipe, jax, gpu) for gpu in gpus) if gpus else False,
        ),
    )


def _recipes(jax: Version | None, cuda: str, libraries: str) -> list[CudaRecipe] | NoRecipe:
    wanted = Version(cuda)
    images = [
        image
        for image in table.images()
        if libraries == "image" and (image.cuda == wanted or str(image.cuda.major) == cuda)
    ]
    if jax is None:
        return [CudaRecipe(cuda, None, image) for image in images] or [CudaRecipe(cuda, None, None)]
    if jax > table.newest():
        note = f"jax {jax} is newer than the built-in table, so its own metadata gives the recipe"
        return [CudaRecipe(cuda, None, None, (note,))]
    if jax < table.oldest():
        reason = f"CUDA recipes start at jax {table.oldest()}; use that or a later one"
        return NoRecipe(reason, exists=True)
    builds = [build for build in table.builds(jax) if build.cuda.major == wanted.major]
    if not builds:
        return NoRecipe(why_unsupported(jax, wanted.major), exists=False)
    floor = min(build.cuda for build in builds)
    if "." in cuda and wanted < floor:
        return NoRecipe(f"jax {jax} needs CUDA ≥ {floor}", exists=False)
    builds = [build for build in builds if "." not in cuda or build.cuda <= wanted]
    on_images = [CudaRecipe(cuda, b, image) for b in builds for image in images if image.suits(b)]
    note = (
        f"no nvidia/cuda image has the CUDA {cuda} and cuDNN for jax {jax}, so wheels supply them"
    )
    on_wheels = [
        CudaRecipe(cuda, build, None, (note,) if libraries == "image" else ())
        for build in builds
        if build.extra or jax >= _PLUGIN_LISTS_WHEELS
    ]
    reason = (
        f"jax {jax} cannot load CUDA {cuda} from wheels; "
        "use Docker, with cuda_libraries set to image and cuda to 11, 11.4 or 11.8"
    )
    return on_images or on_wheels or NoRecipe(reason, exists=True)


def why_unsupported(jax: Version, major: int) -> str:
    span = table.support(major)
    if span and jax < span[0]:
        return f"jax gained CUDA {major} in {span[0]}"
    if span and span[1] < table.newest():
        return f"jax dropped CUDA {major} after {span[1]}"
    return f"jax {jax} has no build for CUDA {major}"


def why_unfit(recipe: CudaRecipe, jax: Version | None, gpu: Gpu) -> str | None:
    """Why this GPU or its driver cannot run a recipe."""
    major = table.majors()[recipe.major]
    driver, capability = Version(gpu.driver), Version("{}.{}".format(*gpu.capability))
    if capability < major.capability:
        return (
            f"CUDA {recipe.major} needs compute capability ≥ {major.capability}, not {capability}"
        )
    if driver < major.driver:
        return f"CUDA {recipe.major} needs driver ≥ {major.driver}, and this host has {gpu.driver}"
    exact = recipe.image.cuda if recipe.image else Version(recipe.cuda)
    toolkit = exact if len(exact.release) > 1 else Version(f"{recipe.major}.99")
    for needs in reversed(table.generations()):
        if capability < needs.capability:
            continue
        if toolkit < needs.cuda or driver < needs.driver:
            return f"the {gpu.name} needs CUDA ≥ {needs.cuda} and driver ≥ {needs.driver}"
        if jax and jax < Version(needs.jax):
            return f"jax is built for the {gpu.name} from {needs.jax}"
    if recipe.image and driver < recipe.image.driver:
        return (
            f"the CUDA {recipe.image.cuda} image needs driver ≥ {recipe.image.driver}, and this "
            f"host has {gpu.driver}; update it, or set cuda_libraries to wheels"
        )
    return None

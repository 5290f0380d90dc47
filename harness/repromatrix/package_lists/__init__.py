"""Read environments as people paste them: requirements, pip and conda tables, lock files."""

from repromatrix.package_lists.formats import parse_package_list, read_package_list
from repromatrix.package_lists.model import PackageList

__all__ = ["PackageList", "parse_package_list", "read_package_list"]

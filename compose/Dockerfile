FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[local]"
# The containers have no network, so fetch Node and the reference's packages now.
RUN python -c "from atcontract.local import provision, stack; provision.packages(stack.NODE_FILES)"
CMD []
